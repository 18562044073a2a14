"""The page's CSS. It is Python because Flower ships only an app's .py files."""

from tasks.charts.theme import DISTINCT, FONT, GRID, INK, MUTED, RULE

STYLE = (
    f":root {{ --ink: {INK}; --muted: {MUTED}; --rule: {RULE}; --grid: {GRID}; "
    f"--accent: {DISTINCT[0]}; font: 16px/1.5 {FONT}; }}"
    """
* { box-sizing: border-box; }
body { margin: 0; color: var(--ink); background: #fff; overflow-wrap: anywhere; }
main { max-width: 940px; margin: 0 auto; padding: 48px 20px 64px; }
h1 { margin: 0; font-size: clamp(1.5rem, 5vw, 2.1rem); line-height: 1.2; letter-spacing: -0.02em; }
h2 { margin: 0; font-size: 1.25rem; line-height: 1.3; letter-spacing: -0.01em; }
h3 { margin: 28px 0 6px; font-size: 1rem; }
p, figure { margin: 0; }
.lead { margin-top: 8px; color: var(--muted); }
.warning { margin-top: 16px; padding: 10px 14px; background: #fdf3e0; border-radius: 6px; }
nav { margin-top: 20px; columns: 3 15rem; font-size: 0.875rem; }
nav a { display: block; padding: 3px 0; color: var(--accent); text-decoration: none; }
nav a { break-inside: avoid; }
nav a:hover { text-decoration: underline; }
section { margin-top: 36px; padding-top: 28px; border-top: 1px solid var(--grid); }
.subject { margin: 2px 0 10px; color: var(--muted); font-size: 0.9375rem; }
.caption { margin-top: 8px; max-width: 46rem; }
.method { margin-top: 8px; color: var(--muted); font-size: 0.8125rem; }
footer { display: flex; gap: 4px 24px; align-items: baseline; justify-content: space-between; }
button {
  flex: none; padding: 4px 12px; border: 1px solid var(--rule); border-radius: 6px;
  color: var(--ink); background: #fff; font: inherit; font-size: 0.8125rem; cursor: pointer;
}
button:hover { border-color: var(--accent); color: var(--accent); }
.player { display: flex; gap: 12px; align-items: center; margin: 6px 0 10px; }
.player button { width: 4.5rem; }
.player input { flex: 1; min-width: 4rem; accent-color: var(--accent); }
.player output { flex: 0 1 11rem; font-weight: 600; font-variant-numeric: tabular-nums; }
.rows { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.875rem; font-variant-numeric: tabular-nums; }
th, td { padding: 5px 0 5px 28px; border-bottom: 1px solid var(--grid); text-align: right; }
th { font-weight: 400; }
th, td { overflow-wrap: normal; }
th:first-child { padding-left: 0; text-align: left; }
thead th { color: var(--muted); }
@media screen and (max-width: 600px) {
  main { padding: 24px 12px 40px; }
  footer { flex-direction: column; }
  th, td { padding-left: 14px; }
  .player output { flex-basis: 7rem; font-size: 0.875rem; }
}
@page { margin: 14mm; }
@media print {
  main { width: 900px; padding: 0; zoom: 0.75; }
  .sankey-link, .sankey-node { opacity: 1 !important; }
  nav, button, .player input, .modebar-container { display: none; }
  section:not(:has(figure)), figure, tr { break-inside: avoid; }
  h2, h3, .subject { break-after: avoid; }
  section { margin-top: 18px; padding-top: 14px; }
}
"""
)
