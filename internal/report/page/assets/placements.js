
// The placements of one allocator's blocks, unpacked, and painted in time that is linear in their number.

// unpack undoes pack in map.go, and returns a BigUint64Array for each field.
function unpack(base64, fields) {
  const text = atob(base64);
  let [ends, at] = [0, 0];
  for (let i = 0; i < text.length; i++) if (text.charCodeAt(i) < 128) ends++;
  const n = ends / fields - 1;
  return Array.from({ length: fields }, () => {
    const halves = new Uint32Array(2 * n), shift = text.charCodeAt(at++);
    for (let i = 0; i < n; i++) {
      for (let bit = shift, byte = 128; byte >= 128; bit += 7) {
        const part = (byte = text.charCodeAt(at++)) & 127;
        halves[2 * i + (bit >> 5)] |= part << (bit & 31);
        if (bit > 25 && bit < 32) halves[2 * i + 1] |= part >> (32 - bit);
      }
    }
    return new BigUint64Array(halves.buffer);
  });
}

// An Axis lays the bands of addresses that were used one above another, with a gap between.
class Axis {
  constructor(bands) {
    this.bands = bands.map((band) => ({ lo: BigInt(band.lo), hi: BigInt(band.hi) }));
    const gap = this.bands.reduce((sum, band) => sum + Number(band.hi - band.lo), 0) / Math.max(30, 3 * bands.length);
    this.length = 0;
    this.bands.forEach((band, i) => {
      band.at = i > 0 ? this.length + gap : 0;
      band.end = this.length = band.at + Number(band.hi - band.lo);
    });
    this.plain = this.bands.length <= 1 && !this.bands[0]?.lo; // heights are offsets
  }

  height(offset) {
    let i = this.bands.length - 1;
    while (this.bands[i].lo > offset) i--;
    return this.bands[i].at + Number(offset - this.bands[i].lo);
  }
}

// Blocks are coloured by size, along this ramp from 16 bytes to the largest.
const ramp = [[84, 196, 176], [58, 150, 204], [76, 100, 200], [140, 84, 184]];
const shades = Array.from({ length: 256 }, (_, i) => {
  const at = (i / 256) * (ramp.length - 1), low = Math.floor(at);
  return ramp[low].map((value, channel) => value + (ramp[low + 1][channel] - value) * (at - low));
});

class Placements {
  constructor(map) {
    const [startDeltas, lengths, offsets, sizes] = unpack(map.stays, 4);
    Object.assign(this, { offsets, sizes, n: sizes.length, row: Number(map.row), axis: new Axis(map.bands) });
    for (const name of ["from", "to", "lo", "hi", "shade"]) this[name] = new Float64Array(this.n);
    let [event, most] = [0, 8];
    for (let i = 0; i < this.n; i++) {
      const size = Number(sizes[i]);
      this.from[i] = event += Number(startDeltas[i]);
      this.to[i] = event + Number(lengths[i]);
      this.lo[i] = this.axis.height(offsets[i]);
      this.hi[i] = this.lo[i] + (this.row || size);
      this.shade[i] = Math.log2(size);
      most = Math.max(most, this.shade[i]);
    }
    this.shade = this.shade.map((log) => (this.row ? 110 : (255 * Math.max(log - 4, 0)) / (most - 4)));
  }

  // at returns the index of the placement under a point, or of the nearest within reach, or -1.
  at(event, height, reach) {
    let found = -1;
    for (let i = 0; i < this.n && this.from[i] <= event; i++) {
      const distance = Math.max(this.lo[i] - height, height - this.hi[i]);
      if (event < this.to[i] && distance <= reach) [found, reach] = [i, distance];
    }
    return found;
  }

  // paint draws a view into an image, and returns the placements that are large enough for an outline.
  // Most blocks are smaller than a pixel, so a pixel gets the share of it that blocks cover. Each
  // block adds only its four corners to a table, whose running sums are then those shares.
  paint(image, view) {
    const { width, height } = image, stride = width + 2;
    const cover = new Float64Array(stride * (height + 2)), tint = new Float64Array(cover.length);
    const corner = (x, y, weight, shade) => {
      const fx = x % 1, fy = y % 1, cell = Math.floor(y) * stride + Math.floor(x);
      for (let k = 0; k < 4; k++) {
        const share = weight * (k & 1 ? fx : 1 - fx) * (k & 2 ? fy : 1 - fy), at = cell + (k & 1) + (k >> 1) * stride;
        cover[at] += share;
        tint[at] += share * shade;
      }
    };
    const sx = width / (view.to - view.from), sy = height / (view.hi - view.lo), large = [];
    for (let i = 0; i < this.n && this.from[i] < view.to; i++) {
      if (this.to[i] <= view.from || this.hi[i] <= view.lo || this.lo[i] >= view.hi) continue;
      const x0 = Math.max((this.from[i] - view.from) * sx, 0), x1 = Math.min((this.to[i] - view.from) * sx, width);
      const y0 = Math.max((view.hi - this.hi[i]) * sy, 0), y1 = Math.min((view.hi - this.lo[i]) * sy, height);
      const weight = this.row ? Number(this.sizes[i]) / this.row : 1, shade = this.shade[i];
      corner(x0, y0, weight, shade);
      corner(x1, y0, -weight, shade);
      corner(x0, y1, -weight, shade);
      corner(x1, y1, weight, shade);
      if (!this.row && Math.min(x1 - x0, y1 - y0) > 4 * devicePixelRatio) large.push(i);
    }
    writePixels(image, cover, tint, stride);
    return large;
  }
}

// writePixels turns the tables of corners into running sums, and those into each pixel's colour and opacity.
function writePixels({ width, height, data: pixels }, cover, tint, stride) {
  for (let y = 0; y < height; y++) {
    for (let x = 0, rowCover = 0, rowTint = 0; x < width; x++) {
      const cell = y * stride + x, pixel = (y * width + x) * 4;
      cover[cell] = (rowCover += cover[cell]) + (y > 0 ? cover[cell - stride] : 0);
      tint[cell] = (rowTint += tint[cell]) + (y > 0 ? tint[cell - stride] : 0);
      if (cover[cell] < 0.002) continue;
      const shade = shades[clamp(Math.round(tint[cell] / cover[cell]), 0, 255)];
      pixels[pixel] = shade[0];
      pixels[pixel + 1] = shade[1];
      pixels[pixel + 2] = shade[2];
      pixels[pixel + 3] = 255 * Math.min(cover[cell], 1) ** 0.75;
    }
  }
}
