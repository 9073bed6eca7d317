<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
  <title>{{ image }}</title>
  <meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
  <meta name="ocr-system" content="ocrzoo {{ version }}"/>
  <meta name="ocr-capabilities" content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_wconf"/>
</head>
<body>
  <div class="ocr_page" id="page" title="image &quot;{{ image|replace('"', '%22')|replace(';', '%3B') }}&quot;; bbox 0 0 {{ page.width }} {{ page.height }}; ppageno {{ page.page - 1 }}">
    {% for block in page.blocks if block.lines %}
    {% set number, box = loop.index, block.box|join(" ") %}
    <div class="ocr_carea" id="block_{{ number }}" title="bbox {{ box }}">
      <p class="ocr_par" title="bbox {{ box }}">
        {% for line in block.printed_lines %}
        <span class="ocr_line" id="line_{{ number }}_{{ loop.index }}" title="bbox {{ line.box|join(" ") }}; {{ baseline(line) }}">
          {% for word in line.words %}
          <span class="ocrx_word" title="bbox {{ word.box|join(" ") }}; x_wconf {{ (100 * word.confidence)|round|int }}">{{ word.text }}</span>
          {% endfor %}
        </span>
        {% endfor %}
      </p>
    </div>
    {% endfor %}
  </div>
</body>
</html>
