"""Debian's fonts for signs, in the folders that the recipe names.

All are from Debian's main archive, and so under free licences: mostly the OFL, Apache's or GNU's.
Those that print_data keeps for tests stay out here too.
"""

import re

from print_data.fonts import GROUPS as PRINT

GROUPS = {
    # The look-alikes of Helvetica, Arial, Frutiger, Futura, DIN and Gill are on most signs.
    "common": """
        opentype/urw-base35/NimbusSans* truetype/liberation2/LiberationSans-[RB]*
        truetype/liberation/*Narrow-[RB]* opentype/urw-base35/URWGothic* opentype/league-spartan/*
        truetype/open-sans/* truetype/roboto/**/*.ttf truetype/roadgeek/* truetype/opendin/*
        truetype/adf/Switzera* truetype/adf/GilliusADF-* truetype/lato/* truetype/crosextra/Carlito*
    """,
    "sans": PRINT["sans"]
    + """
        truetype/dejavu/DejaVuSans.ttf truetype/dejavu/DejaVuSans-Bold.ttf ../wine/fonts/tahoma*
        opentype/allerta/* opentype/dosis/* opentype/gemunu-libre/* opentype/junction/*
        opentype/mplus/Mplus[12]-* opentype/national-park/*[rty].otf opentype/radisnoir/*
        opentype/sora/* opentype/yanone-kaffeesatz/* truetype/adf/Ikarius* truetype/adf/VeranaSans*
        truetype/comfortaa/* truetype/karla/* truetype/osifont/* truetype/quicksand/*
        truetype/tiresias/* truetype/tuffy/* truetype/averia-gwf/AveriaSans*
    """,
    "serif": PRINT["serif"]
    + """
        truetype/liberation2/LiberationSerif* opentype/urw-base35/NimbusRoman* opentype/arapey/*
        truetype/crosextra/Caladea* opentype/quattrocento/* opentype/fonts-prociono/*
        truetype/adf/Accanthis* truetype/adf/RomandeADFStd* truetype/averia-gwf/AveriaSerif*
    """,
    "display": """
        opentype/apropal/* opentype/cherrybomb/* opentype/dancingscript/* opentype/havana/*
        opentype/kaushanscript/* opentype/le-murmure/* opentype/lemonada/* opentype/lobster/*
        opentype/lobstertwo/* opentype/millimetre/* opentype/urw-base35/Z003* opentype/comic-neue/*
        truetype/engadget/* truetype/leckerli-one/* truetype/okolaks/* truetype/rampart/*
        truetype/reggae/* truetype/rocknroll/* truetype/smiley-sans/* truetype/staypuft/*
        truetype/stick/* truetype/summersby/* truetype/train/* truetype/woowa-bm/*
        truetype/dustin/Domestic* truetype/dustin/Penguin* truetype/adf/Mekanus*
        truetype/fonts-georgewilliams/Caliban* truetype/klaudia-berenika/*
        opentype/courier-prime/* opentype/ocr-b/OCRB.otf truetype/ocr-a/OCRA.ttf
        truetype/dejavu/DejaVuSansMono* truetype/dotgothic16/* opentype/league-mono/*Bold.otf
    """,
}
# Hairlines vanish in a photograph, and one font has letters that are worn past reading.
LEFT_OUT = re.compile("Thin|Hair|ExtraLight|Ultra|Initials|AllSC|oraeorae")
