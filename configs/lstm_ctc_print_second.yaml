# The second stage of lstm_ctc_print. Train it into runs/print/second.
#
# docs/pretrained.md says how to gather the fonts, the words and the real pages in runs/print.
model: lstm_ctc
init: runs/print/first  # from lstm_ctc_print_first.yaml
seed: 1
data: runs/print/reader/train
val: runs/print/reader/val
generator: lines
data_share: 0.25
augment: 1.3
skip_bad: true  # a few of the real lines have labels that do not fit
# The last of the signs stands for text that cannot be read, such as that of other scripts.
charset: |-
  !"#$%&'()*+,-./0123456789:;<=>?@ ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz{|}~‘’‚“”„«»‹›–—•·§¶©®™†°±×÷≤≥≠≈√∞→‰€£¥¢₽₴₺₫№☐☒⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉¼½¾ªºµ¡¿�ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖØÙÚÛÜÝÞßàáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿĀāĂăĄąĆćĊċČčĎďĐđĒēĖėĘęĚěĞğĠġĢģĦħĪīĮįĶķĹĺĻļĽľŁłŃńŅņŇňŐőŒœŔŕŘřŚśŞşŠšŤťŪūŮůŰűŲųŴŵŶŷŹźŻżŽžȘșȚțİıƠơƯưẠạẢảẤấẦầẨẩẪẫẬậẮắẰằẲẳẴẵẶặẸẹẺẻẼẽẾếỀềỂểỄễỆệỈỉỊịỌọỎỏỐốỒồỔổỖỗỘộỚớỜờỞởỠỡỢợỤụỦủỨứỪừỬửỮữỰựỲỳỴỵỶỷỸỹĨĩŨũАБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯЁЂЃЄЅІЇЈЉЊЋЌЎЏҐабвгдежзийклмнопрстуфхцчшщъыьэюяёђѓєѕіїјљњћќўџґѝΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩΆΈΉΊΌΎΏαβγδεζηθικλμνξοπρςστυφχψωάέήίόύώϊϋΐ
# Every entry is drawn equally often, so a repeated one counts twice.
font: [
  runs/print/fonts/office, runs/print/fonts/office, runs/print/fonts/office,
  runs/print/fonts/office, runs/print/fonts/office, runs/print/fonts/serif, runs/print/fonts/serif,
  runs/print/fonts/serif, runs/print/fonts/serif, runs/print/fonts/serif, runs/print/fonts/serif,
  runs/print/fonts/sans, runs/print/fonts/sans, runs/print/fonts/sans, runs/print/fonts/sans,
  runs/print/fonts/typewriter, runs/print/fonts/typewriter, runs/print/fonts/monospaced,
  runs/print/fonts/monospaced, runs/print/fonts/blackletter, runs/print/fonts/other_scripts,
]
text: [
  runs/print/words/be.txt, runs/print/words/bg.txt, runs/print/words/ca.txt,
  runs/print/words/cs.txt, runs/print/words/cs.txt, runs/print/words/cy.txt,
  runs/print/words/da.txt, runs/print/words/de.txt, runs/print/words/de.txt,
  runs/print/words/de.txt, runs/print/words/de.txt, runs/print/words/el.txt,
  runs/print/words/el.txt, runs/print/words/el.txt, runs/print/words/el.txt,
  runs/print/words/en.txt, runs/print/words/en.txt, runs/print/words/en.txt,
  runs/print/words/en.txt, runs/print/words/en.txt, runs/print/words/en.txt,
  runs/print/words/en.txt, runs/print/words/en.txt, runs/print/words/en.txt,
  runs/print/words/en.txt, runs/print/words/en.txt, runs/print/words/en.txt,
  runs/print/words/en.txt, runs/print/words/es.txt, runs/print/words/es.txt,
  runs/print/words/et.txt, runs/print/words/eu.txt, runs/print/words/fi.txt,
  runs/print/words/fo.txt, runs/print/words/fr.txt, runs/print/words/fr.txt,
  runs/print/words/fr.txt, runs/print/words/ga.txt, runs/print/words/gl.txt,
  runs/print/words/hu.txt, runs/print/words/hu.txt, runs/print/words/is.txt,
  runs/print/words/it.txt, runs/print/words/lb.txt, runs/print/words/lt.txt,
  runs/print/words/lv.txt, runs/print/words/mk.txt, runs/print/words/mt.txt,
  runs/print/words/nb.txt, runs/print/words/nl.txt, runs/print/words/pl.txt,
  runs/print/words/pl.txt, runs/print/words/pt.txt, runs/print/words/ro.txt,
  runs/print/words/ro.txt, runs/print/words/ru.txt, runs/print/words/ru.txt,
  runs/print/words/ru.txt, runs/print/words/ru.txt, runs/print/words/ru.txt,
  runs/print/words/sh.txt, runs/print/words/sk.txt, runs/print/words/sk.txt,
  runs/print/words/sl.txt, runs/print/words/sq.txt, runs/print/words/sr.txt,
  runs/print/words/sv.txt, runs/print/words/tr.txt, runs/print/words/uk.txt,
  runs/print/words/uk.txt, runs/print/words/vi.txt, runs/print/words/vi.txt,
  runs/print/words/vi.txt, runs/print/words/vi.txt, runs/print/words/vi.txt,
  # The charset cannot write these, so their words are drawn as unknown text.
  runs/print/words/am.txt, runs/print/words/ar.txt, runs/print/words/ar.txt,
  runs/print/words/bn.txt, runs/print/words/fa.txt, runs/print/words/he.txt,
  runs/print/words/he.txt, runs/print/words/hi.txt, runs/print/words/hi.txt,
  runs/print/words/hy.txt, runs/print/words/ja.txt, runs/print/words/ka.txt,
  runs/print/words/ko.txt, runs/print/words/ta.txt, runs/print/words/th.txt,
  runs/print/words/zh.txt, runs/print/words/zh.txt,
]
stretch: 1.0
batch_size: 36
steps: 38000
lr: 0.002
decay: 0.8
val_size: 600
val_every: 4750
threads: 1
workers: 0
