// The page's style sheet. It follows the reader's choice of light or dark.
#pragma once

#include <string_view>

namespace trainer::html {

// The series' colours are from Okabe and Ito's palette, which colour-blind readers can tell apart.
inline constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1c2128; --soft: #59636e; --rule: #dfe3e8;
  --good: #1a7f37; --doubtful: #9a6700; --bad: #cf222e; --blue: #0072b2; }
@media (prefers-color-scheme: dark) {
  :root { --page: #0f1318; --card: #1a2028; --ink: #e6edf3; --soft: #9aa5b1; --rule: #2f3844;
    --good: #4cc763; --doubtful: #e0ab3a; --bad: #ff7b72; --blue: #56b4e9; }
}
.c0 { color: var(--blue); } .c1 { color: #e69f00; } .c2 { color: #009e73; } .c3 { color: #cc79a7; }
.c4 { color: #d55e00; } .c5 { color: #8f86d8; } .guide { color: var(--soft); stroke-dasharray: 4 4; }
[data-state=good] { color: var(--good); } [data-state=doubtful] { color: var(--doubtful); }
[data-state=bad] { color: var(--bad); } td[data-state] { font-weight: 600; }
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 24px 16px 48px; max-width: 1200px; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0 0 4px; font-size: 26px; } h2 { margin: 36px 0 10px; font-size: 19px; }
.note { margin: 8px 0; color: var(--soft); font-size: 13px; }
.facts, .grid { display: grid; gap: 12px; margin: 12px 0; }
.facts { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); }
.facts dt { color: var(--soft); font-size: 13px; } .facts dd { margin: 0; font-weight: 600; }
.grid { grid-template-columns: repeat(auto-fill, minmax(min(320px, 100%), 1fr)); }
figure, .facts div, section > .scroll { margin: 0; padding: 12px; min-width: 0; background: var(--card);
  border: 1px solid var(--rule); border-radius: 8px; }
section > figure { margin-bottom: 12px; } figcaption { margin-bottom: 8px; font-weight: 600; }
.scroll { overflow-x: auto; } section > .scroll { width: fit-content; max-width: 100%; }
table { border-collapse: collapse; font-size: 14px; overflow-wrap: break-word; }
th, td { padding: 5px 12px; max-width: 40em; text-align: left; } th { color: var(--soft); font-weight: 600; }
td { border-top: 1px solid var(--rule); background: rgb(30 140 220 / calc(var(--heat, 0) * .55)); }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
th.number { white-space: normal; }
@media (max-width: 480px) { th, td { padding: 5px 6px; } section > .scroll { padding: 6px; } }
svg { display: block; width: 100%; } text { fill: var(--soft); font-size: 11px; text-anchor: middle; }
.end { text-anchor: end; } .rule { stroke: var(--rule); } circle { fill: currentColor; }
.line, .area { fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linejoin: round; }
.area { fill: currentColor; fill-opacity: .2; } .guide .line { stroke-width: 1; }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 6px 0 0; padding: 0; list-style: none; font-size: 13px; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; background: currentColor; }
.bars { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 5px 10px; margin: 0; font-size: 13px; }
.bars dt { align-self: center; }
.bars dd { display: grid; grid-template-columns: 1fr 5.5em; align-items: center; align-content: center; margin: 0; }
.bars i { display: block; height: 10px; min-width: 1px; background: currentColor; }
.bars span { color: var(--soft); font-size: 12px; line-height: 1.15; text-align: right; white-space: nowrap; }
)";

}  // namespace trainer::html
