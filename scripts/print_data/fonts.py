"""Debian's fonts, sorted into the folders that the recipes name.

Inter, the PT family, Vollkorn, Cabin, Yrsa and Go are for tests, so they must stay out.
"""

import re
from pathlib import Path

GROUPS = {
    # The look-alikes of Times, Arial, Calibri, Cambria, Verdana and Tahoma fill most documents.
    "office": """
        truetype/liberation2/LiberationS* opentype/urw-base35/NimbusRoman*
        opentype/urw-base35/NimbusSans* truetype/crosextra/* truetype/liberation/*Narrow*
        truetype/dejavu/DejaVuSans.ttf truetype/dejavu/DejaVuSans-Bold.ttf ../wine/fonts/tahoma*
    """,
    "serif": """
        opentype/urw-base35/[CP]0* opentype/urw-base35/URWBookman* truetype/cmu/cmun[rbt][mxi].ttf
        truetype/cmu/cmuno[rbt][mxi].ttf truetype/freefont/FreeSerif* truetype/dejavu/DejaVuSerif*
        opentype/ebgaramond/EBGaramond[01]* opentype/linux-libertine/LinLibertine_R*
        truetype/fonts-oldstandard/* truetype/charis/* truetype/gentiumplus/* truetype/cardo/*
        truetype/adf/Baskervald* truetype/adf/Berenis* truetype/adf/Tribun* truetype/lindenhill/*
        opentype/sortsmill/* truetype/noto/NotoSerif-* truetype/noto/NotoSerifDisplay-*
        opentype/stix-word/STIX-* opentype/didot/* opentype/artemisia/* opentype/roboto/*
    """,
    "sans": """
        opentype/urw-base35/URWGothic* truetype/cmu/cmuns[six].ttf truetype/cmu/cmunbmr.ttf
        truetype/freefont/FreeSans* truetype/dejavu/DejaVuSansCond* truetype/open-sans/*
        opentype/linux-libertine/LinBiolinum_R* truetype/lato/Lato-[RBI]* truetype/adf/Gillius*
        truetype/adf/Universalis* truetype/andika/* opentype/b612/B612-* opentype/cantarell/*
        opentype/comic-neue/* opentype/league-spartan/* truetype/manrope/* truetype/oxygen/*Sans*
        truetype/roboto/**/*.ttf truetype/routed-gothic/* truetype/noto/NotoSans-*
        truetype/clear-sans/* opentype/play/* opentype/jura/* opentype/neohellenic/*
    """,
    "typewriter": """
        opentype/urw-base35/NimbusMono* truetype/freefont/FreeMono* opentype/courier-prime/*
        truetype/liberation2/LiberationMono* truetype/cmu/cmunt[tb].ttf truetype/cmu/cmunbtl.ttf
        opentype/tlwg/*
    """,
    "monospaced": """
        truetype/dejavu/DejaVuSansMono* truetype/noto/NotoSansMono-* truetype/hack/*
        opentype/league-mono/*Regular* opentype/ocr-b/OCRB.otf opentype/unifont/unifont.otf
        truetype/3270/* truetype/anonymous-pro/Anonymous?Pro* truetype/dotgothic16/*
        truetype/firacode/* truetype/inconsolata/* truetype/jetbrains-mono/*Regular*
        truetype/ocr-a/OCRA.ttf truetype/oxygen/*Mono* truetype/terminus/* truetype/vlgothic/*
        opentype/ipafont-gothic/* opentype/b612/B612Mono*
    """,
    "blackletter": "truetype/blankenburg/*",
    "handwriting": """
        truetype/breip/Breip.ttf truetype/fifthhorseman/dkg.ttf truetype/fifthhorseman/dkgIt.ttf
        truetype/ecolier-court/* truetype/rufscript/* truetype/sjfonts/* opentype/urw-base35/Z003*
    """,
    "other_scripts": """
        truetype/noto/*Arabic-* truetype/noto/*Hebrew-* truetype/noto/*Devanagari-*
        truetype/noto/*Bengali-* truetype/noto/*Tamil-* truetype/noto/*Thai-*
        truetype/noto/*Georgian-* truetype/noto/*Armenian-* truetype/noto/*Ethiopic-*
        truetype/culmus/[DFMN]*.ttf opentype/fonts-hosny-amiri/Amiri-* truetype/lohit-devanagari/*
        truetype/wqy/* truetype/arphic/* truetype/nanum/Nanum[GM]*
    """,
}
_TOO_THIN = re.compile("Thin|Hair|Light|Ultra|Initials|AllSC")


def link_fonts(out, root=Path("/"), groups=GROUPS, left_out=_TOO_THIN):
    fonts = root / "usr/share/fonts"
    for group, patterns in groups.items():
        (folder := out / group).mkdir(parents=True, exist_ok=True)
        for pattern in patterns.split():
            paths = sorted(fonts.glob(pattern))
            if not paths:
                raise SystemExit(f"No font matches {fonts / pattern}: install its package.")
            for path in paths:
                if path.suffix in (".ttf", ".otf", ".ttc") and not left_out.search(path.name):
                    (folder / path.name).symlink_to(path)
