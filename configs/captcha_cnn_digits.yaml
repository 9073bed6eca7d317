# The pretrained captcha_cnn_digits: genuine captchas of 4 to 10 digits.
model: captcha_cnn
length: 4-10
steps: 8000
batch_size: 64
# A long run would learn a small bank of glyphs by heart.
glyphs: 60000
layers: 2
# Enough validation images to tell good weights apart and to calibrate on.
val_size: 4000
test_size: 10000
# One thread makes the run repeatable.
threads: 1
workers: 0
