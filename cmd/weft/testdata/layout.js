// Measures the open page. Each check returns a list of faults, in words.
var layout = {
  // lines returns the box of each visible line of text.
  lines() {
    const lines = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    for (let node; node = walker.nextNode();) {
      const text = node.data.trim(), range = new Range();
      if (!text || !node.parentElement.checkVisibility()) continue;
      range.selectNodeContents(node);
      for (const box of range.getClientRects()) if (box.width > 0) lines.push({ node, text, box });
    }
    return lines;
  },

  unfold() {
    for (const details of document.querySelectorAll("details")) details.open = true;
    return [];
  },

  overflows() {
    const { scrollWidth, clientWidth } = document.documentElement;
    const faults = this.lines().filter(l => l.box.left < 0 || l.box.right > clientWidth + 0.5).map(l => `"${l.text}" leaves the page`);
    return scrollWidth > clientWidth ? [`the page is ${scrollWidth} px wide`, ...faults] : faults;
  },

  // A line's box is taller than its letters, so boxes may share a margin of a quarter of the smaller side.
  overlaps() {
    const faults = [], lines = this.lines().sort((a, b) => a.box.top - b.box.top);
    lines.forEach((a, i) => {
      for (let j = i + 1; j < lines.length && lines[j].box.top < a.box.bottom; j++) {
        const b = lines[j], margin = Math.min(a.box.width, a.box.height, b.box.width, b.box.height) / 4;
        const across = Math.min(a.box.right, b.box.right) - Math.max(a.box.left, b.box.left);
        if (a.node != b.node && across > margin && a.box.bottom - b.box.top > margin) faults.push(`"${a.text}" overlaps "${b.text}"`);
      }
    });
    return faults;
  },

  // luminance is WCAG's, of a computed colour.
  luminance(colour) {
    const [r, g, b] = colour.match(/[\d.]+/g).map(c => c / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  },

  // paper returns the luminance of what lies behind an element.
  paper(element) {
    const colour = element ? getComputedStyle(element).backgroundColor : "rgb(255, 255, 255)";
    return colour == "rgba(0, 0, 0, 0)" ? this.paper(element.parentElement) : this.luminance(colour);
  },

  scheme(want) {
    const got = this.paper(document.body) < 0.5 ? "dark" : "light";
    return got == want ? [] : [`the page is ${got}`];
  },

  // WCAG asks for a contrast of 4.5. A bar's label stands above the bar, not on it.
  faintText() {
    return this.lines().filter(({ node: { parentElement: element } }) => {
      const ink = this.luminance(getComputedStyle(element).color), paper = this.paper(element.closest(".histogram") ?? element);
      return (Math.max(ink, paper) + 0.05) / (Math.min(ink, paper) + 0.05) < 4.5;
    }).map(l => `"${l.text}" is faint`);
  },

  foldedText() {
    return [...document.querySelectorAll("details > :not(summary)")].filter(e => !e.checkVisibility())
      .map(e => `"${e.parentElement.firstElementChild.textContent}" is folded`);
  },

  // Columns break as sheets do, and a script can see where. Many heights move the breaks through every chart.
  cutCharts() {
    const faults = new Set(), { style } = document.body;
    for (let height = 640; height < 1100; height += 60) {
      style.cssText = `height: ${height}px; column-width: 100vw; column-fill: auto`;
      for (const chart of document.querySelectorAll(".timeline, .histogram, .stack, .verdict, tbody tr")) {
        const column = chart.getClientRects()[0], inside = box => box.top >= 0 && box.left >= column.left - 20 && box.left <= column.right;
        const labels = [...chart.querySelectorAll("span, small")].flatMap(label => [...label.getClientRects()]);
        if (chart.getClientRects().length > 1 || !labels.every(inside)) faults.add(`a ${chart.className || chart.tagName} is cut`);
      }
    }
    style.cssText = "";
    return [...faults];
  },
};
