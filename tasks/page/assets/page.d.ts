// What Python hands to page.js, and what page.js uses of plotly.js. For the type checker only.

/** A trace, a layout or a part of one. Plotly's own schema says what it may hold. */
// biome-ignore lint/suspicious/noExplicitAny: the page passes these on without reading most keys
type Attributes = Record<string, any>;

/** From `packed` in csv_table.py. */
interface PackedTable {
  header: string;
  /** By channel, the CSV field of each position on its axis. */
  fields: Record<string, string[]>;
  /** By row, how far its cell lies past the cell of the row before. */
  steps: number[];
  /** The distinct values, and by row which of them it has. */
  values: string[];
  codes: number[];
}

/** A heatmap's axis: where each position is drawn, between `edges` or else on `bands`. */
type RasterSide = { slots: number[] } & (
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
}

/** `layout.meta`, from charts/panels.py. A user's own chart type may set none of it. */
interface Meta {
  /** The layout for each width of the page, narrowest first. */
  fits?: { width: number; layout: Attributes; domains: Attributes[] }[];
  raster?: Raster;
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
  table: PackedTable | null;
}

/** An element after plotly has drawn in it. */
interface PlotNode extends HTMLElement {
  layout?: Attributes;
  on(event: string, listener: () => void): void;
}

declare const Plotly: {
  react(node: PlotNode, data: Attributes[], layout: Attributes, config: object): Promise<unknown>;
  purge(node: PlotNode): void;
};
