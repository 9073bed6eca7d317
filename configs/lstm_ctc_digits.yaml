# The pretrained lstm_ctc_digits: genuine captchas of 3 to 10 digits.
model: lstm_ctc
length: 3-10
steps: 10000
batch_size: 64
# A long run would learn a small bank of glyphs by heart.
glyphs: 60000
widths: 16,32,64,64
hidden: 48
# Enough validation images to tell good weights apart and to calibrate on.
val_size: 4000
test_size: 10000
# One thread makes the run repeatable.
threads: 1
workers: 0
