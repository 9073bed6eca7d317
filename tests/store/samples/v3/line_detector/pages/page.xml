<?xml version="1.0" encoding="UTF-8"?>
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
      xsi:schemaLocation="http://www.loc.gov/standards/alto/ns-v4# http://www.loc.gov/standards/alto/v4/alto-4-4.xsd">
  <Description>
    <MeasurementUnit>pixel</MeasurementUnit>
    <sourceImageInformation>
      <fileName>page.png</fileName>
    </sourceImageInformation>
    <Processing ID="processing">
      <processingSoftware>
        <softwareName>ocrzoo</softwareName>
        <softwareVersion>0.1.0</softwareVersion>
      </processingSoftware>
    </Processing>
  </Description>
  <Layout>
    <Page ID="page" PHYSICAL_IMG_NR="1" WIDTH="400" HEIGHT="90">
      <PrintSpace HPOS="0" VPOS="0" WIDTH="400" HEIGHT="90">
        <TextBlock ID="block_1" HPOS="20" VPOS="22" WIDTH="340" HEIGHT="45">
          <TextLine ID="line_1_1" HPOS="20" VPOS="22" WIDTH="340" HEIGHT="21" BASELINE="18 37 191 37 364 37">
            <Shape><Polygon POINTS="14 20 191 20 368 20 368 43 191 43 14 43"/></Shape>
            <String CONTENT="The" HPOS="20" VPOS="22" WIDTH="35" HEIGHT="20" WC="1.000"/><SP/>
            <String CONTENT="harbour" HPOS="61" VPOS="22" WIDTH="74" HEIGHT="21" WC="0.999"/><SP/>
            <String CONTENT="was" HPOS="139" VPOS="22" WIDTH="35" HEIGHT="21" WC="0.999"/><SP/>
            <String CONTENT="quiet" HPOS="181" VPOS="22" WIDTH="47" HEIGHT="21" WC="0.999"/><SP/>
            <String CONTENT="when" HPOS="233" VPOS="22" WIDTH="48" HEIGHT="21" WC="1.000"/><SP/>
            <String CONTENT="the" HPOS="288" VPOS="22" WIDTH="29" HEIGHT="21" WC="1.000"/><SP/>
            <String CONTENT="first" HPOS="323" VPOS="22" WIDTH="37" HEIGHT="21" WC="0.999"/>
          </TextLine>
          <TextLine ID="line_1_2" HPOS="20" VPOS="47" WIDTH="336" HEIGHT="20" BASELINE="18 61 187 62 358 61">
            <Shape><Polygon POINTS="14 45 187 45 362 45 362 67 187 67 14 67"/></Shape>
            <String CONTENT="boats" HPOS="20" VPOS="47" WIDTH="48" HEIGHT="20" WC="1.000"/><SP/>
            <String CONTENT="came" HPOS="75" VPOS="47" WIDTH="48" HEIGHT="20" WC="1.000"/><SP/>
            <String CONTENT="in," HPOS="130" VPOS="47" WIDTH="21" HEIGHT="20" WC="1.000"/><SP/>
            <String CONTENT="and" HPOS="158" VPOS="47" WIDTH="34" HEIGHT="20" WC="1.000"/><SP/>
            <String CONTENT="the" HPOS="198" VPOS="47" WIDTH="29" HEIGHT="20" WC="1.000"/><SP/>
            <String CONTENT="men" HPOS="233" VPOS="47" WIDTH="39" HEIGHT="20" WC="1.000"/><SP/>
            <String CONTENT="who" HPOS="277" VPOS="47" WIDTH="39" HEIGHT="20" WC="0.999"/><SP/>
            <String CONTENT="had" HPOS="323" VPOS="47" WIDTH="33" HEIGHT="20" WC="0.999"/>
          </TextLine>
        </TextBlock>
      </PrintSpace>
    </Page>
  </Layout>
</alto>
