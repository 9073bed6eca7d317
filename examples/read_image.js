// Read images with an export that was made with --end-to-end.
//
// npm install --ignore-scripts onnxruntime-node sharp
// node read_image.js model.onnx IMAGE...

process.env.ORT_DISABLE_TELEMETRY ??= "1"; // ONNX Runtime reads this as it is loaded
const { InferenceSession, Tensor } = require("onnxruntime-node");
const sharp = require("sharp");

async function main(model, ...paths) {
  const session = await InferenceSession.create(model);
  for (const path of paths) {
    const upright = sharp(path, { ignoreIcc: true }).rotate().flatten({ background: "white" });
    const { data, info } = await upright.raw().toBuffer({ resolveWithObject: true });
    const image = new Tensor("uint8", data, [info.height, info.width, 3]);
    const { text, confidence } = await session.run({ image });
    console.log([path, text.data[0], confidence.data[0].toFixed(4)].join("\t"));
  }
}

main(...process.argv.slice(2));
