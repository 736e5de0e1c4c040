"""The report's style sheet."""

STYLE = """
:root { color-scheme: light dark; --ink: #1c2430; --dim: #5d6877; --line: #dde2e9; --page: #f5f6f8;
  --card: #fff; --curve: #1f5fa8; --red: #bf2b2b; --amber: #9a6200; --green: #1b7440;
  --grey: #5a6290; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ee; --dim: #9aa5b4; --line: #343c48; --page: #14181e; --card: #1d232b;
    --curve: #7db4f5; --red: #ff8580; --amber: #e8b04a; --green: #66cf93; --grey: #aab1e0; } }
body { margin: 0; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; }
main { max-width: 1060px; margin: 0 auto; padding: 24px 16px 48px; }
h1 { margin: 0 0 4px; font-size: 26px; overflow-wrap: anywhere; }
h2 { margin: 0 0 8px; font-size: 18px; overflow-wrap: anywhere; }
h1 .badge { font-size: 16px; }
h1 .badge, h2 .badge { margin-left: 10px; vertical-align: middle; }
p { margin: 4px 0 10px; overflow-wrap: anywhere; }
.lead { font-size: 18px; }
.lead code { display: block; margin-top: 4px; font-size: 15px; }
a { color: var(--curve); }
.dim, summary { color: var(--dim); font-size: 13.5px; }
summary { cursor: pointer; margin-top: 8px; }
section { margin-top: 16px; padding: 16px 20px; background: var(--card);
  border: 1px solid var(--line); border-radius: 8px; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; }
th { color: var(--dim); font-size: 12.5px; font-weight: 600; white-space: nowrap; }
th, td { padding: 6px 16px 6px 0; text-align: left; vertical-align: baseline; }
td { border-top: 1px solid var(--line); }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
.error, .failed, .misaligned { --tone: var(--red); }
.warning, .doubtful { --tone: var(--amber); }
.passed, .aligned { --tone: var(--green); }
.unverified { --tone: var(--grey); }
.badge { padding: 1px 9px; border: 1px solid; border-radius: 99px; color: var(--tone);
  font-size: 12.5px; font-weight: 600; white-space: nowrap; }
.badge.unverified { border-style: dashed; }
.badge.error, .badge.failed, .badge.misaligned { background: var(--tone); color: var(--card);
  border-color: var(--tone); }
svg { display: block; width: 100%; min-width: 720px; margin: 6px 0; }
svg text { fill: var(--ink); font-size: 13px; }
svg .name { font-weight: 600; }
svg .note, svg .tick { fill: var(--dim); font-size: 11px; }
svg .tick, svg .symbol { text-anchor: middle; }
svg .symbol { font-size: 11px; }
svg circle { fill: var(--tone); }
.grid { stroke: var(--line); }
.event { stroke: var(--ink); stroke-opacity: .45; stroke-dasharray: 3 3; }
.curve, .dots { fill: none; stroke: var(--curve); stroke-width: 1.2; stroke-linejoin: round;
  stroke-linecap: round; }
.dots { stroke-width: 4; }
.bar { stroke: var(--tone); stroke-width: 2; }
.band { fill: var(--green); opacity: .12; }
.contact { fill: var(--curve); opacity: .09; }
.fault { fill: var(--tone); opacity: .4; }
@media print { section { break-inside: avoid; } }
"""
