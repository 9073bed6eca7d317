"""From any image of a line or a captcha to the pixels that a network takes."""
