# `make demo`: from nothing to reading genuine captchas of 3 or 4 digits.
model: lstm_ctc
max_seconds: 20
