// Draws the shapes of clearway.core.picture on a canvas.

const SMALLEST_TEXT = 11;  // pixels on the screen
const MOST_ENLARGED = 1.45;  // beyond which labels would run into each other

function trace(pen, numbers) {
  for (let k = 0; k < numbers.length; k += 2) pen.lineTo(numbers[k], numbers[k + 1]);
}

function stroke(pen, width, dashed) {
  pen.lineWidth = width;
  pen.setLineDash(dashed ? [5, 5] : []);
  pen.stroke();
}

const SHAPES = {
  line(pen, numbers, width, dashed) {
    trace(pen, numbers);
    stroke(pen, width, dashed);
  },
  polygon(pen, numbers) {
    trace(pen, numbers);
    pen.fill();
  },
  box(pen, numbers, radius) {
    pen.roundRect(...numbers, radius);
    pen.fill();
  },
  circle(pen, numbers, width, dashed) {
    pen.arc(...numbers, 0, 2 * Math.PI);
    if (width) stroke(pen, width, dashed);
    else pen.fill();
  },
  text(pen, numbers, text, size, align, bold) {
    const scale = pen.getTransform().a / devicePixelRatio;
    const readable = Math.min(Math.max(size, SMALLEST_TEXT / scale), size * MOST_ENLARGED);
    Object.assign(pen, { font: `${bold ? "bold " : ""}${readable}px system-ui, sans-serif`, textAlign: align, textBaseline: "middle" });
    pen.fillText(text, ...numbers);
  },
};

/** `view` is the left, top, width and height of the part that is shown, `pixels` wide. */
export function paint(canvas, shapes, [left, top, width, height], pixels = canvas.clientWidth) {
  const scale = (pixels * devicePixelRatio) / width, pen = canvas.getContext("2d");
  Object.assign(canvas, { width: width * scale, height: height * scale });  // which also clears it
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  for (const [kind, numbers, colour, ...rest] of shapes) {
    pen.beginPath();
    pen.fillStyle = pen.strokeStyle = colour;
    SHAPES[kind](pen, numbers, ...rest);
  }
}
