# The pretrained line_detector_print: the lines of printed and typed pages, receipts and screens.
#
# It needs the fonts and the word lists that lstm_ctc_print.yaml names.
# Then gather the real pages: python scripts/link_pages.py PAGES runs/detector-pages
model: line_detector
# Training goes on from earlier weights. Before this run, the shipped ones had 40,500 such steps.
init: line_detector_print
data: runs/detector-pages/train
val: runs/detector-pages/val
data_share: 0.25
font:
  - /usr/share/fonts/opentype/urw-base35
  - /usr/share/fonts/opentype/urw-base35
  - /usr/share/fonts/truetype/liberation
  - /usr/share/fonts/truetype/liberation
  - /usr/share/fonts/truetype/cmu
  - /usr/share/fonts/truetype/dejavu
  - /usr/share/fonts/opentype/ebgaramond
  - /usr/share/fonts/opentype/linux-libertine
  - /usr/share/fonts/truetype/fonts-oldstandard
  - /usr/share/fonts/truetype/crosextra
  - /usr/share/fonts/truetype/open-sans
  - /usr/share/fonts/truetype/lato
  - /usr/share/fonts/truetype/adf
  - /usr/share/fonts/truetype/roboto
  - /usr/share/fonts/opentype/comic-neue
  - /usr/share/fonts/opentype/courier-prime
  - /usr/share/fonts/opentype/ipafont-gothic
  - /usr/share/fonts/opentype/league-spartan
  - /usr/share/fonts/opentype/ocr-b
  - /usr/share/fonts/opentype/tlwg
  - /usr/share/fonts/opentype/unifont/unifont.otf
  - /usr/share/fonts/truetype/dotgothic16/DotGothic16-Regular.ttf
text:
  - /usr/share/dict/american-english
  - /usr/share/dict/french
batch_size: 8
steps: 12000
seed: 1
lr: 0.003
decay: 0.95
val_every: 2000
# With an explicit number of threads, the run is repeatable.
threads: 1
workers: 0
