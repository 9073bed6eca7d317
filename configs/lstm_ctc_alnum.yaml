# The pretrained lstm_ctc_alnum: genuine captchas of 4 to 6 digits and capitals.
model: lstm_ctc
charset: 0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ
length: 4-6
steps: 18000
batch_size: 64
# A long run would learn a small bank of glyphs by heart.
glyphs: 100000
# Enough validation images to tell good weights apart and to calibrate on.
val_size: 4000
test_size: 10000
# One thread makes the run repeatable.
threads: 1
workers: 0
