# A reader of text in photographs: words on signs and labels, licence plates and displays.
#
# scripts/gather_photo_data.py gathers the fonts, the words and the textures in runs/photo.
model: lstm_ctc
generator: photo
charset: |-
  !"#$%&'()*+,-./0123456789:;<=>?@ ABCDEFGHIJKLMNOPQRSTUVWXYZ[]_abcdefghijklmnopqrstuvwxyz€£°ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýĂăĄąĆćČčĎďĐđĘęĚěĞğİıĽľŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹźŻżŽžȘșȚț
# Every entry is drawn equally often, so a repeated one counts twice.
font: [
  runs/photo/fonts/common, runs/photo/fonts/common, runs/photo/fonts/common,
  runs/photo/fonts/sans, runs/photo/fonts/sans, runs/photo/fonts/serif, runs/photo/fonts/serif,
  runs/photo/fonts/display,
]
text: [
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/en.txt,
  runs/photo/words/en.txt, runs/photo/words/en.txt, runs/photo/words/cs.txt,
  runs/photo/words/da.txt, runs/photo/words/de.txt, runs/photo/words/de.txt,
  runs/photo/words/es.txt, runs/photo/words/es.txt, runs/photo/words/fi.txt,
  runs/photo/words/fr.txt, runs/photo/words/fr.txt, runs/photo/words/hu.txt,
  runs/photo/words/it.txt, runs/photo/words/nl.txt, runs/photo/words/pl.txt,
  runs/photo/words/pt.txt, runs/photo/words/ro.txt, runs/photo/words/sh.txt,
  runs/photo/words/sk.txt, runs/photo/words/sv.txt, runs/photo/words/tr.txt,
]
texture: [runs/photo/textures]
widths: [32, 64, 80, 112]
hidden: 80
layers: 4
arguments: ["blocks=[0,1,1,1]", mixer=conv, standardise=true]
stretch: 1.3
batch_size: 64
steps: 45000
lr: 0.004
decay: 0.8
val_size: 3000
precision: bfloat16
threads: 1
workers: 0
