{% macro at(box) %}HPOS="{{ box.left }}" VPOS="{{ box.top }}" WIDTH="{{ box.right - box.left }}" HEIGHT="{{ box.bottom - box.top }}"{% endmacro %}
<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
      xsi:schemaLocation="http://www.loc.gov/standards/alto/ns-v4# http://www.loc.gov/standards/alto/v4/alto-4-4.xsd">
  <Description>
    <MeasurementUnit>pixel</MeasurementUnit>
    <sourceImageInformation>
      <fileName>{{ image }}</fileName>
    </sourceImageInformation>
    <Processing ID="processing">
      <processingSoftware>
        <softwareName>ocrzoo</softwareName>
        <softwareVersion>{{ version }}</softwareVersion>
      </processingSoftware>
    </Processing>
  </Description>
  <Layout>
    <Page ID="page" PHYSICAL_IMG_NR="{{ page.page }}" WIDTH="{{ page.width }}" HEIGHT="{{ page.height }}">
      <PrintSpace HPOS="0" VPOS="0" WIDTH="{{ page.width }}" HEIGHT="{{ page.height }}">
        {% for block in page.blocks if block.lines %}
        {% set number = loop.index %}
        <TextBlock ID="block_{{ number }}" {{ at(block.box) }}>
          {% for line in block.printed_lines %}
          <TextLine ID="line_{{ number }}_{{ loop.index }}" {{ at(line.box) }} BASELINE="{{ points(line.shape.baseline(), page) }}">
            <Shape><Polygon POINTS="{{ points(line.shape.outline(), page) }}"/></Shape>
            {% for word in line.words %}
            <String CONTENT="{{ word.text }}" {{ at(word.box) }} WC="{{ "%.3f"|format(word.confidence) }}"/>{% if not loop.last %}<SP/>{% endif +%}
            {% endfor %}
          </TextLine>
          {% endfor %}
        </TextBlock>
        {% endfor %}
      </PrintSpace>
    </Page>
  </Layout>
</alto>
