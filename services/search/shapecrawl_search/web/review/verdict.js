// One image's marks while they are made. Boxes are [left, top, width, height] in the image's pixels.

const same = (box, other) => box.join() === other.join();
const between = (least, value, most) => Math.round(Math.min(Math.max(value, least), most));

export class Verdict {
  constructor(image) {
    this.image = image;
    this.wrong = [...(image.review?.wrong ?? [])];
    this.missed = [...(image.review?.missed ?? [])];
  }

  isWrong(box) {
    return this.wrong.some((one) => same(one, box));
  }

  toggle(number) {
    const box = this.image.faces[number]?.box;
    if (box) this.wrong = this.isWrong(box) ? this.wrong.filter((one) => !same(one, box)) : [...this.wrong, box];
  }

  /** By default a square in the middle. */
  add(box) {
    const { width, height } = this.image;
    const side = Math.min(width, height) / 5;
    this.missed.push(this.#inside(box ?? [(width - side) / 2, (height - side) / 2, side, side]));
  }

  /** Moves and grows the newest added box, in steps of a quarter of its size. */
  nudge(across, down, growth) {
    if (!this.missed.length) return;
    const [left, top, width, height] = this.missed.pop();
    const [x, y] = [width, height].map((length) => Math.ceil(length / 4));
    const corner = [left + x * (across - growth / 2), top + y * (down - growth / 2)];
    this.add([...corner, width + x * growth, height + y * growth]);
  }

  remove(number = this.missed.length - 1) {
    this.missed.splice(number, 1);
  }

  #inside([left, top, across, down]) {
    const [width, height] = [between(1, across, this.image.width), between(1, down, this.image.height)];
    return [between(0, left, this.image.width - width), between(0, top, this.image.height - height), width, height];
  }
}
