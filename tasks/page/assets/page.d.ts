// What Python hands to the page's scripts, and what they use of plotly.js. For the type checker only.

/** A trace, a layout or a part of one. Plotly's own schema says what it may hold. */
// biome-ignore lint/suspicious/noExplicitAny: the page passes these on without reading most keys
type Attributes = Record<string, any>;

/** From `packed` in full_table.py. */
interface PackedTable {
  /** The first line of its CSV file. */
  header: string;
  /** By channel, the positions on its axis. */
  lengths: Record<string, number>;
  /** By row, how far its cell lies past the cell of the row before. */
  steps: ArrayLike<number>;
  columns: PackedColumn[];
}

interface PackedColumn {
  title: string;
  /** "low" and "high" bound the value, and stand side by side. */
  role: "name" | "edge" | "value" | "low" | "high" | "other" | "date";
  fraction: boolean;
  /** The distinct entries. A row has that of its position on `channel`, or else of its code. */
  texts: string[];
  channel?: string;
  codes?: ArrayLike<number>;
  /** The same for a CSV file, if any needs quotes or an apostrophe. */
  fields?: string[] | null;
}

/** What goes with a chart when it leaves the page. From `Wording` in words.py. */
interface Words {
  /** The name of its files, without a suffix. */
  file: string;
  title: string;
  subject: string;
  /** What its marks mean. */
  keys: string[];
  /** Paragraphs. */
  caption: string[];
  /** What it means that its table lacks a cell. */
  unlisted: string;
}

/** The ranges of the axes, in plotly's terms. */
interface View {
  x?: number[];
  y?: number[];
}

/** A part of a map, in degrees. */
type Window2d = Required<View>;

/** From basemap.py. A point is inside if it is inside an odd number of the rings. */
interface Region {
  name: string;
  rings: number[][][];
}

/** One of a map's largest cells or flows, from charts/peaks.py. */
interface Listed {
  rank: number;
  text: string;
  /** Its longitude and latitude; a flow has two. */
  points: number[][];
  /** Of a cell, in degrees. */
  width: number;
}

/** A heatmap's axis: where each position is drawn, between `edges` or else on `bands`. */
type RasterSide = { slots: number[]; log: boolean } & (
  | { edges: number[]; bands?: undefined }
  | { edges?: undefined; bands: number[] }
);

/** From `draw_squares` in charts/raster.py. */
interface Raster {
  x: RasterSide;
  y: RasterSide;
  log: boolean;
  knee: number | null;
  /** The most squares to draw along one side. */
  side: number;
  /** Hover text: for a cell that is not shown, and before an interval. */
  absent: string;
  interval: string;
}

/** `layout.meta`, from charts/panels.py. A user's own chart type may set none of it. */
interface Meta {
  /** The layout for each width of the page, narrowest first. */
  fits?: { width: number; layout: Attributes; domains: Attributes[] }[];
  raster?: Raster;
  /** A map's west, east, south and north. */
  map?: number[];
  /** Of longitude, on a map with a scale bar. */
  kmPerDegree?: number;
  regions?: Region[];
  /** On a narrower page it scrolls sideways. */
  leastWidth?: number;
  /** The heading of the list of a map's largest cells. */
  largest?: string;
  /** The position on its axis of each panel and of each frame. */
  facets: number[];
  frames: number[];
}

interface Figure {
  data: Attributes[];
  layout: Attributes;
  frames?: Frame[];
}

interface Frame {
  name: string;
  data?: Attributes[];
  layout?: Attributes;
}

/** From `plot` in html_file.py. */
interface PackedPlot {
  figure: Figure;
  table: PackedTable;
  words: Words;
}

/** An element after plotly has drawn in it. */
interface PlotNode extends HTMLElement {
  data: Attributes[];
  layout?: Attributes;
  on(event: string, listener: () => void): void;
}

declare const Plotly: {
  react(node: PlotNode, data: Attributes[], layout: Attributes, config?: object): Promise<unknown>;
  toImage(figure: Figure, options: object): Promise<string>;
  purge(node: PlotNode): void;
};
