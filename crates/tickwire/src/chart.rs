//! An SVG chart of bytes a second over time, stacked by message type.
//!
//! Messages are counted into bars as they come, with no need to know how long the traffic lasts.
//! When the time outgrows the bars, their width doubles and neighbours merge. Only the drawing
//! ranks the types: the largest get a colour each, and the rest share one grey band.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::escape;

/// Beyond this, bars merge in pairs, so memory does not grow with time.
const MAX_BARS: usize = 160;
/// Two ticks of a 20 Hz game. Narrower bars would show the ticks, not the rate.
const FIRST_BAR_SECONDS: f64 = 0.1;
/// Types beyond this in one panel are counted together.
const MAX_TYPES: usize = 512;
const OTHER: &str = "other";

const WIDTH: u32 = 1200;
const PANEL_HEIGHT: u32 = 320;
const LEGEND_WIDTH: u32 = 330;
const FONT: &str = "sans-serif";
const GREY: RGBColor = RGBColor(0xb8, 0xb8, 0xb8);
const COLOURS: [u32; 9] =
    [0x3b75af, 0xef8636, 0x519e3e, 0xc53a32, 0x8d69b8, 0x84584e, 0xd57dbe, 0xbcbd45, 0x58bbcc];

/// Panels that share a time axis, each with a scale of its own.
pub(crate) struct Chart {
    bar_seconds: f64,
    panels: Vec<Panel>,
}

struct Panel {
    title: String,
    /// For each type, its bytes in each bar.
    types: BTreeMap<String, Vec<u64>>,
}

impl Chart {
    /// A chart with these panels, from the top. One that stays empty is left out.
    pub(crate) fn new(titles: &[&str]) -> Self {
        let panel = |title: &&str| Panel { title: (*title).into(), types: BTreeMap::new() };
        Self { bar_seconds: FIRST_BAR_SECONDS, panels: titles.iter().map(panel).collect() }
    }

    /// Counts a message in the panel with this index.
    pub(crate) fn add(&mut self, panel: usize, seconds: f64, kind: &str, bytes: usize) {
        while seconds >= self.bar_seconds * MAX_BARS as f64 {
            self.bar_seconds *= 2.0;
            for bars in self.panels.iter_mut().flat_map(|panel| panel.types.values_mut()) {
                *bars = bars.chunks(2).map(|pair| pair.iter().sum()).collect();
            }
        }
        let types = &mut self.panels[panel].types;
        let kind = if types.len() < MAX_TYPES || types.contains_key(kind) { kind } else { OTHER };
        let bars = types.entry(kind.into()).or_default();
        let bar = (seconds / self.bar_seconds) as usize;
        bars.resize(bars.len().max(bar + 1), 0);
        bars[bar] += bytes as u64;
    }

    pub(crate) fn to_svg(&self) -> Result<String> {
        let panels: Vec<_> = self.panels.iter().filter(|panel| !panel.types.is_empty()).collect();
        let bars = panels.iter().flat_map(|panel| panel.types.values()).map(Vec::len).max();
        let rows = panels.len().max(1);
        let mut svg = String::new();
        {
            let size = (WIDTH, PANEL_HEIGHT * rows as u32);
            let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            page.fill(&WHITE)?;
            for (panel, area) in panels.iter().zip(page.split_evenly((rows, 1))) {
                panel.draw(&area, bars.unwrap_or(0), self.bar_seconds)?;
            }
            page.present()?;
        }
        Ok(svg)
    }
}

/// A band of the stack.
struct Layer {
    name: String,
    colour: RGBColor,
    bytes: u64,
    /// For each bar, the bytes of this layer and of all below it.
    tops: Vec<u64>,
}

impl Panel {
    fn draw(
        &self,
        area: &DrawingArea<SVGBackend<'_>, Shift>,
        bars: usize,
        bar_seconds: f64,
    ) -> Result<()> {
        let layers = self.layers(bars);
        let rate = |bytes: u64| bytes as f64 / bar_seconds;
        let peak = rate(layers.iter().flat_map(|layer| &layer.tops).copied().max().unwrap_or(0));
        let (plot, legend) = area.split_horizontally(WIDTH - LEGEND_WIDTH);
        let title = format!("{}, in steps of {bar_seconds} s", escape::terminal(&self.title));
        let mut chart = ChartBuilder::on(&plot)
            .caption(title, (FONT, 20))
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(80)
            .build_cartesian_2d(0.0..bars as f64 * bar_seconds, 0.0..peak.max(1.0) * 1.05)?;
        (chart.configure_mesh().max_light_lines(0).bold_line_style(BLACK.mix(0.08)))
            .label_style((FONT, 15))
            .y_labels(6)
            .x_label_formatter(&|seconds| format!("{}", (seconds * 1e3).round() / 1e3))
            .y_label_formatter(&|&rate| amount(rate))
            .x_desc("seconds")
            .y_desc("bytes a second")
            .draw()?;
        // Each layer is filled down to the axis, and the one below is painted over it.
        for layer in layers.iter().rev() {
            let steps = layer.tops.iter().enumerate().flat_map(|(bar, &top)| {
                [bar, bar + 1].map(|edge| (edge as f64 * bar_seconds, rate(top)))
            });
            let outline: Vec<_> =
                steps.chain([(bars as f64 * bar_seconds, 0.0), (0.0, 0.0)]).collect();
            chart.draw_series([Polygon::new(outline, layer.colour.filled())])?;
        }
        let total: u64 = layers.iter().map(|layer| layer.bytes).sum();
        for (layer, y) in layers.iter().zip((44..).step_by(22)) {
            let share = 100.0 * layer.bytes as f64 / total.max(1) as f64;
            let name = escape::terminal(&layer.name);
            let label = format!("{name:.28}: {} ({share:.1} %)", amount(layer.bytes as f64));
            legend.draw(&Rectangle::new([(4, y), (18, y + 14)], layer.colour.filled()))?;
            legend.draw(&Text::new(label, (26, y + 2), (FONT, 16)))?;
        }
        Ok(())
    }

    /// From the bottom: the largest types, then the rest as one.
    fn layers(&self, bars: usize) -> Vec<Layer> {
        let mut types: Vec<_> = self.types.iter().collect();
        types.sort_by_cached_key(|(_, bars)| Reverse(bars.iter().sum::<u64>()));
        let (largest, rest) = types.split_at(types.len().min(COLOURS.len()));
        let mut tops = vec![0; bars];
        let groups = largest.chunks(1).chain(Some(rest).filter(|rest| !rest.is_empty()));
        let colours = COLOURS.map(u32::to_be_bytes).map(|[_, r, g, b]| RGBColor(r, g, b));
        let layer = |(group, colour): (&[(&String, &Vec<u64>)], _)| {
            let mut bytes = 0;
            for (bar, added) in group.iter().flat_map(|(_, bars)| bars.iter().enumerate()) {
                tops[bar] += added;
                bytes += added;
            }
            let name = match group {
                [(name, _)] => (*name).clone(),
                _ => format!("{} {OTHER} types", group.len()),
            };
            Layer { name, colour, bytes, tops: tops.clone() }
        };
        groups.zip(colours.into_iter().chain([GREY])).map(layer).collect()
    }
}

fn amount(bytes: f64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| bytes >= scale).unwrap_or((1.0, "B"));
    format!("{} {unit}", (bytes / scale * 10.0).round() / 10.0)
}
