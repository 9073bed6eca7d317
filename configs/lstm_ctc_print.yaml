# The pretrained lstm_ctc_print: one line of printed Latin script.
#
# On Debian 12: apt install wamerican wbritish wfrench wngerman wspanish witalian wportuguese \
#   fonts-{urw-base35,liberation,cmu,freefont-ttf,dejavu,ebgaramond,linuxlibertine,oldstandard} \
#   fonts-{sil-charis,sil-gentium-basic,crosextra-caladea,crosextra-carlito,open-sans,lato} \
#   fonts-adf-{baskervald,berenis,tribun,gillius,universalis} fonts-{lindenhill,sil-andika,wine} \
#   fonts-{roboto-unhinted,noto-core,noto-mono,cantarell,manrope,oxygen,b612,comic-neue,cardo} \
#   fonts-{league-spartan,routed-gothic,goudybookletter,vlgothic,ipafont-gothic,dotgothic16} \
#   fonts-{courier-prime,tlwg-typewriter-otf,tlwg-typo-otf,ocr-a,ocr-b,3270,terminus,unifont} \
#   fonts-{firacode,hack,inconsolata,jetbrains-mono,anonymous-pro,league-mono}
# Then cut the real lines: python scripts/cut_print_lines.py PAGES runs/print-lines
#
# Inter, the PT family, Vollkorn, Cabin, Yrsa and Go are for tests: keep them out.
model: lstm_ctc
# Training goes on from earlier weights. Before this run, the shipped ones had 22,000 steps on
# generated lines alone, and 11,200 on such a mixture.
init: lstm_ctc_print
data: runs/print-lines/train
val: runs/print-lines/val
generator: lines
data_share: 0.18
skip_bad: true # two of the real lines have labels that do not fit
charset: |-
  !"#$%&'()*+,-./0123456789:;<=>?@ ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz{|}~¡£§©«°±»¿×€ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜßàáâãäåæçèéêëìíîïñòóôõöøùúûüÿŒœ
# Every entry is drawn equally often, so a repeated one counts twice.
font:
  - /usr/share/fonts/opentype/urw-base35
  - /usr/share/fonts/opentype/urw-base35
  - /usr/share/fonts/opentype/urw-base35
  - /usr/share/fonts/opentype/urw-base35/NimbusRoman-Regular.otf
  - /usr/share/fonts/truetype/liberation
  - /usr/share/fonts/truetype/cmu
  - /usr/share/fonts/truetype/cmu/cmunrm.ttf
  - /usr/share/fonts/truetype/freefont
  - /usr/share/fonts/truetype/dejavu
  - /usr/share/fonts/opentype/ebgaramond
  - /usr/share/fonts/opentype/linux-libertine
  - /usr/share/fonts/truetype/fonts-oldstandard
  - /usr/share/fonts/truetype/charis
  - /usr/share/fonts/truetype/gentium-basic
  - /usr/share/fonts/truetype/crosextra
  - /usr/share/fonts/truetype/open-sans
  - /usr/share/fonts/truetype/lato
  - /usr/share/fonts/truetype/adf
  - /usr/share/fonts/truetype/adf
  - /usr/share/fonts/truetype/lindenhill
  - /usr/share/fonts/truetype/andika
  - /usr/share/fonts/opentype/b612
  - /usr/share/fonts/opentype/cantarell
  - /usr/share/fonts/opentype/comic-neue
  - /usr/share/fonts/opentype/courier-prime
  - /usr/share/fonts/opentype/ipafont-gothic
  - /usr/share/fonts/opentype/league-mono
  - /usr/share/fonts/opentype/league-spartan
  - /usr/share/fonts/opentype/ocr-b
  - /usr/share/fonts/opentype/sortsmill
  - /usr/share/fonts/opentype/tlwg
  - /usr/share/fonts/opentype/unifont/unifont.otf
  - /usr/share/fonts/truetype/3270
  - /usr/share/fonts/truetype/anonymous-pro
  - /usr/share/fonts/truetype/cardo
  - /usr/share/fonts/truetype/dotgothic16/DotGothic16-Regular.ttf
  - /usr/share/fonts/truetype/firacode
  - /usr/share/fonts/truetype/hack
  - /usr/share/fonts/truetype/inconsolata
  - /usr/share/fonts/truetype/jetbrains-mono
  - /usr/share/fonts/truetype/manrope
  - /usr/share/fonts/truetype/ocr-a
  - /usr/share/fonts/truetype/oxygen
  - /usr/share/fonts/truetype/roboto
  - /usr/share/fonts/truetype/roboto
  - /usr/share/fonts/truetype/routed-gothic
  - /usr/share/fonts/truetype/terminus
  - /usr/share/fonts/truetype/vlgothic
  - /usr/share/fonts/truetype/liberation
  - /usr/share/fonts/truetype/liberation
  - /usr/share/fonts/truetype/noto/NotoSans-Regular.ttf
  - /usr/share/fonts/truetype/noto/NotoSerif-Regular.ttf
  - /usr/share/fonts/truetype/noto/NotoSansMono-Regular.ttf
  - /usr/share/wine/fonts/tahoma.ttf
  - /usr/share/wine/fonts/tahomabd.ttf
text:
  - /usr/share/dict/american-english
  - /usr/share/dict/american-english
  - /usr/share/dict/american-english
  - /usr/share/dict/american-english
  - /usr/share/dict/american-english
  - /usr/share/dict/british-english
  - /usr/share/dict/british-english
  - /usr/share/dict/french
  - /usr/share/dict/ngerman
  - /usr/share/dict/spanish
  - /usr/share/dict/italian
  - /usr/share/dict/portuguese
steps: 26000
lr: 0.0025
decay: 0.9
val_size: 1000
# With an explicit number of threads, the run is repeatable.
threads: 2
