"""The limits on users' input. docs/limits.md lists them, and a test keeps the two equal."""

MAX_PIXELS = 50_000_000  # of an image file: an A4 page at 600 dpi has 35 million
MAX_WIDTH = 8192  # of an image after resizing: some 700 characters of print
MAX_PAGES = 10_000  # of one PDF or TIFF file
MAX_PAGE_SIDE = 100_000  # pixels of the longer side of a page: a scroll of 8 m at 300 dpi
MAX_PAGE_LINES = 10_000  # that are found on one page: a broadsheet has 1,500
MAX_LABEL = 2048  # characters of a label or a word: one for each frame of the widest image
MAX_GPU_LABEL = 639  # MXNet has no CTC kernel for more, and then leaves the gradient unwritten
MAX_POSITIONS = 32  # characters of a label for a model without CTC
MAX_CAPTCHA_LENGTH = 20  # eight pixels a character; longer labels are squeezed past reading
MAX_WORDS = 5_000_000  # of a list of allowed words
MAX_BEAM = 10_000
MAX_PATTERN = 1000  # characters that a pattern takes, with its repeats written out
MAX_GLYPHS = 500_000  # fonts times characters; some 300 MB
MAX_GENERATED_VALIDATION = 100_000  # images, which are all held in memory
MAX_STAGES = 16  # entries of the setting `widths`

MAX_TEXT_BYTES = 1 << 30  # of a list of labels or words, or of running text
MAX_LABEL_BYTES = 1 << 16  # of a file with one label: far above the longest, in any encoding
MAX_LINE = 1 << 20  # characters in a row of a table or list
MAX_XML_BYTES = 1 << 26  # of one ALTO or PAGE file: a newspaper's page with every glyph has 20 MB
MAX_RECIPE_BYTES = 1 << 20
MAX_RATINGS = 300_000_000  # rows of a table: three times the Netflix Prize
MAX_RATING = 1_000_000_000  # the size of one rating
MAX_BAYES_RANK = 256  # factors: an iteration costs their number cubed for every row
MAX_TABLE_NUMBERS = 2**31 - 1  # of one table of the gluon solver: MXNet indexes with 32 bits
MAX_SERVED_BYTES = 2**31 - 1  # of one table on parameter servers: a push's size has 32 bits

MAX_EPOCHS = 1_000_000_000
MAX_STEPS = 1_000_000_000_000
MAX_PROCESSES = 64  # workers, and also servers, that `launch` starts on one node
