# The pretrained line_detector_print: the lines of pages, tables, forms, screens and photographs.
#
# docs/pretrained.md says how to gather the fonts, the words and the real pages in runs/print.
model: line_detector
init: runs/print/detector/first  # from line_detector_print_first.yaml
seed: 1
data: runs/print/detector/train
val: runs/print/detector/val
data_share: 0.27
font: [
  runs/print/fonts/office, runs/print/fonts/office, runs/print/fonts/office,
  runs/print/fonts/serif, runs/print/fonts/serif, runs/print/fonts/sans, runs/print/fonts/sans,
  runs/print/fonts/typewriter, runs/print/fonts/monospaced, runs/print/fonts/other_scripts,
  runs/photo/fonts/common, runs/photo/fonts/display,
]
text: [
  runs/print/words/en.txt, runs/print/words/en.txt, runs/print/words/en.txt,
  runs/print/words/en.txt, runs/print/words/fr.txt, runs/print/words/de.txt,
  runs/print/words/cs.txt, runs/print/words/pl.txt, runs/print/words/ru.txt, runs/print/words/el.txt,
  # The lines of other scripts are found too, so that the reader can report them.
  runs/print/words/ar.txt, runs/print/words/he.txt, runs/print/words/hi.txt,
  runs/print/words/ja.txt, runs/print/words/ko.txt, runs/print/words/th.txt, runs/print/words/zh.txt,
]
texture: [runs/photo/textures]
batch_size: 8
steps: 8000
lr: 0.0015
decay: 0.8
# With an explicit number of threads, the run is repeatable.
threads: 1
workers: 0
