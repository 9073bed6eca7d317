"""Read images over HTTP, with an export that was made with --end-to-end.

python serve.py model.onnx 8000
curl --data-binary @image.jpg http://127.0.0.1:8000

It needs onnxruntime, numpy and pillow, and answers only on this machine.
"""

import io
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads this as it is imported

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

MOST_BYTES, MOST_SIDE, MOST_ASPECT = 20_000_000, 4000, 100
session = onnxruntime.InferenceSession(sys.argv[1])


def read(content):
    image = Image.open(io.BytesIO(content))
    if max(image.size) > min(MOST_SIDE, MOST_ASPECT * min(image.size)):
        raise ValueError("the image is too large or too long: crop it to one line of text")
    image = ImageOps.exif_transpose(image).convert("RGBA")  # 8-bit images
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    (text,), (confidence,) = session.run(None, {"image": np.asarray(image)})
    return {"text": text, "confidence": float(confidence)}


class Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_POST(self):
        try:
            size = int(self.headers.get("Content-Length", 0))
            if not 0 < size <= MOST_BYTES:
                raise ValueError(f"send an image of at most {MOST_BYTES:,} bytes")
            status, answer = 200, read(self.rfile.read(size))
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            status, answer = 400, {"error": str(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


with ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler) as server:
    print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
