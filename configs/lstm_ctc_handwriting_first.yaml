# The first stage of lstm_ctc_handwriting. Train it into runs/print/handwriting/first.
#
# docs/pretrained.md says how to gather the fonts, the words and the real pages in runs/print.
model: lstm_ctc
init: runs/print/handwriting/start  # it has LSTMs, which did better here than convolutions
data: runs/print/handwriting/train
val: runs/print/handwriting/val
generator: handwriting
data_share: 0.9
augment: 1.6
skip_bad: true  # a few of the real lines have labels that do not fit
# The last of the signs stands for text that cannot be read, such as that of other scripts.
charset: |-
  !"#$%&'()*+,-./0123456789:;=?@ ABCDEFGHIJKLMNOPQRSTUVWXYZ[]_abcdefghijklmnopqrstuvwxyz«»€£°�ÀÁÂÄÅÆÇÈÉÊËÍÎÏÑÓÔÖØÚÜßàáâãäåæçèéêëìíîïñòóôõöøùúûüýăąĆćČčďđęěğİıľŁłńňőŒœŘřŚśŞşŠšťůűźŻżŽžȘșȚț
# Every entry is drawn equally often, so a repeated one counts twice.
font: [
  runs/print/fonts/handwriting, runs/print/fonts/handwriting, runs/print/fonts/handwriting,
  runs/print/fonts/handwriting, runs/print/fonts/handwriting, runs/print/fonts/handwriting,
  runs/print/fonts/handwriting, runs/print/fonts/handwriting, runs/print/fonts/handwriting,
  runs/print/fonts/handwriting, runs/print/fonts/handwriting, runs/print/fonts/handwriting,
  runs/print/fonts/other_scripts,
]
text: [
  runs/print/words/cs.txt, runs/print/words/da.txt, runs/print/words/de.txt,
  runs/print/words/de.txt, runs/print/words/de.txt, runs/print/words/de.txt,
  runs/print/words/en.txt, runs/print/words/en.txt, runs/print/words/en.txt,
  runs/print/words/en.txt, runs/print/words/en.txt, runs/print/words/en.txt,
  runs/print/words/en.txt, runs/print/words/en.txt, runs/print/words/en.txt,
  runs/print/words/en.txt, runs/print/words/en.txt, runs/print/words/en.txt,
  runs/print/words/es.txt, runs/print/words/es.txt, runs/print/words/es.txt,
  runs/print/words/fi.txt, runs/print/words/fr.txt, runs/print/words/fr.txt,
  runs/print/words/fr.txt, runs/print/words/hu.txt, runs/print/words/it.txt,
  runs/print/words/it.txt, runs/print/words/nb.txt, runs/print/words/nl.txt,
  runs/print/words/nl.txt, runs/print/words/pl.txt, runs/print/words/pt.txt,
  runs/print/words/pt.txt, runs/print/words/ro.txt, runs/print/words/sh.txt,
  runs/print/words/sv.txt, runs/print/words/tr.txt,
  # The charset cannot write these, so their words are drawn as unknown text.
  runs/print/words/ar.txt, runs/print/words/bn.txt, runs/print/words/he.txt,
  runs/print/words/hi.txt, runs/print/words/ja.txt, runs/print/words/ko.txt,
  runs/print/words/th.txt, runs/print/words/zh.txt,
]
prepare: [polarity, contrast, tilt, strip, turn]
stretch: 0.9
batch_size: 36
steps: 30000
lr: 0.0025
decay: 0.8
wd: 0.05
val_size: 200
threads: 1
workers: 0
