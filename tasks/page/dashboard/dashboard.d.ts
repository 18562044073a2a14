// What payload.py hands to a linked page's scripts, and what they hand each other.

interface Payload {
  model: PackedModel;
  axes: LinkedAxis[];
  charts: LinkedChart[];
  /** The exact spec's lines before its charts. */
  preamble: string;
}

/** `JointModel` in tasks/linked/joint_model.py. */
interface PackedModel {
  rows: number;
  components: number;
  logSteps: number;
  /** `surprisals` is a Uint16Array of states by components, and `shares` a Float32Array. */
  attributes: {
    surprisals: string;
    states: number[];
    shares: string;
    noise: number;
    /** If its states are regions: what tasks/linked/within_regions.py gives for each. */
    pieces: {
      /** By other attribute, how much that varies there. */
      byPlace: number[][];
      byNoise: number[][];
    } | null;
  }[];
  /** These four are those of tasks/linked/accuracy.py. */
  perRoot: number[];
  powers: number[];
  byAttributes: Record<string, number>;
  leastContrast: number;
  /** The correlation of the errors in the regions that one box cuts. */
  alikePieces: number;
  fewestRows: number;
  /** The relative error from which a view is greyed. */
  unsure: number;
}

/** By value of one attribute, a position. As a filter it lets through what is not negative. */
interface Placement {
  attribute: number;
  positions: ArrayLike<number>;
  size: number;
}

interface LinkedAxis extends Placement {
  /** Its name in the URL. */
  id: string;
  title: string;
  names: string[];
  /** One more than its positions, if they lie on a scale; empty for an open end. */
  edges: string[] | null;
  /** The same for a table, with all their digits. */
  bounds: string[] | null;
  /** Whether its edges are numbers, and not times. */
  numeric: boolean;
  /** Whether neighbours belong together, so that a drag selects them. */
  ordered: boolean;
  /** Whether its last position neighbours its first. */
  cyclic: boolean;
  /** Whether its largest positions come first. */
  ranked: boolean;
  /** The position that stands for all labels without one of their own. */
  other: number | null;
  exact: ExactAxis;
}

/** How a spec selects positions, as TOML. */
type ExactAxis =
  | { kind: "range"; column: string; from: string[]; to: string[] }
  | { kind: "labels"; column: string; labels: string[][]; formula?: string; where?: string[] }
  | { kind: "split"; axis: string };

type ChannelName = "x" | "y" | "color" | "facet" | "frame";

interface LinkedChart {
  words: Words;
  form: "columns" | "rows" | "line" | "area" | "pie" | "squares" | "areas";
  /** By channel, which of the page's axes it has. */
  channels: { x: number } & Partial<Record<ChannelName, number>>;
  filters: Placement[];
  /** A share's or a mean's: what the rows of the upper side pass, and the value of each side. */
  upper: Placement[];
  sides: [number, number];
  /** By position on x, what its values are divided by, such as its area. */
  per: number[] | null;
  addsUp: boolean;
  fraction: boolean;
  /** The channels within which values add up to 1. */
  groups: ChannelName[] | null;
  stacked: boolean;
  touching: boolean;
  log: boolean;
  limits: [number, number] | null;
  minCount: number;
  valueTitle: string;
  /** For its series by position, or the stops of its colour scale. */
  colours: string[];
  map: LinkedMap | null;
  /** As TOML: its table without `where`, its own conditions, and the channels that it leaves free. */
  exact: { table: string; where: string[]; free: string[] };
}

interface LinkedMap {
  /** West, east, south and north. */
  window: number[];
  /** Its height over its width. */
  aspect: number;
  /** Of longitude; 0 if no one scale holds. */
  kmPerDegree: number;
  /** An SVG path and SVG images, in a square of side 1. */
  outline: string;
  tiles: string;
  credit: string;
  /** The outline's. */
  regions: Region[];
  /** A choropleth's, by position, each with a point inside it. */
  areas: (Region & { middle: number[] })[];
}

/** How the reader has set a map or a heatmap. */
interface Look {
  /** Whether it is coloured against the unfiltered values. */
  compared: boolean;
  zoomed: Window2d | null;
  /** Whether a drag moves the map, and does not select. */
  panning: boolean;
}

/** One panel of a chart under the page's filters. Arrays are by x, then by y or colour. */
interface Estimate {
  heading: string;
  /** All of the chart's, which share one scale. */
  panels: Estimate[];
  axes: LinkedAxis[];
  /** The positions of the facet and the frame. */
  fixed: [LinkedAxis, number][];
  /** NaN where a cell is not shown. */
  values: Float64Array;
  counts: Float64Array;
  /** By cell, its value's typical error. */
  margins: Float64Array;
  /** The same with no filter, scaled to the same total; none if no filter applies. */
  unfiltered: Float64Array | null;
  /** By cell of a map, the model's region. */
  grouping: Int32Array | null;
  /** The same, if the map is drawn by region. */
  regions: Int32Array | null;
  /** By cell, how many cells its count is spread over. */
  spread: Float64Array | null;
  error: number;
  /** A cell with fewer rows is within the noise, and is not given a number. */
  faintest: number;
  /** Whether it has more filters than any view whose error was measured. */
  unmeasured: boolean;
  unsure: boolean;
}

type Box = [x: number, y: number, width: number, height: number];

/** A panel as it is drawn. A slot is a place along one of its sides, counted in drawing order. */
interface Drawing {
  width: number;
  height: number;
  markup: string;
  /** The axes that can be selected on, and for each the position in each slot. */
  sides: { axis: LinkedAxis; order: number[] }[];
  draggable: boolean;
  /** None where there is nothing to point at. */
  slotsAt(x: number, y: number): number[] | null;
  boxOf(slots: number[]): Box;
  /** SVG that seldom changes, below and above its pixels. */
  below?: string;
  above?: string;
  /** Pixels to stretch over `whole`, of which what lies in `box` is seen. */
  raster?: { pixels: ImageData; box: Box; whole: Box };
  /** For each shape of the class "area". */
  fills?: string[];
  frame?: import("./geography.js").MapFrame;
  peaks?: Listed[];
}
