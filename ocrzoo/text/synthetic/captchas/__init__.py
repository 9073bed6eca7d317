"""Captchas in the style of the `captcha` library, genuine or fast."""
