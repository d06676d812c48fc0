//! An SVG chart of where one player of skirmish truly was, and where another drew it.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result};
use plotters::prelude::*;
use scene_sync::{Client, EntityId};
use tickwire_core::Instant;
use tickwire_games::skirmish::feel::Judge;
use tickwire_games::skirmish::{Player, Point};

/// In a longer stretch, single frames could not be told apart.
const LENGTH: Duration = Duration::from_secs(8);
/// The server may play a step late, so the truth about a frame is known only some time after it.
const TRUTH_DELAY: Duration = Duration::from_millis(500);
/// Twice a player's running speed, in metres a second. A respawn is far beyond it.
const TOP_SPEED: f64 = 12.0;
const SIZE: (u32, u32) = (1200, 640);
const FONT: &str = "sans-serif";
const TRUE_COLOUR: RGBColor = RGBColor(0x3b, 0x75, 0xaf);
const DRAWN_COLOUR: RGBColor = RGBColor(0xef, 0x86, 0x36);

/// Each frame's time in seconds, with a position or a value.
type Series<T> = Vec<(f64, T)>;

pub(super) struct MotionPlot {
    from: Instant,
    /// The player who is followed, and when it was first drawn.
    subject: Option<(EntityId, Instant)>,
    /// The times of the frames that are not yet in `truth`.
    waiting: VecDeque<Instant>,
    truth: Series<Point>,
    drawn: Series<Point>,
}

impl MotionPlot {
    pub(super) fn new(from: Instant) -> Self {
        Self { from, subject: None, waiting: VecDeque::new(), truth: Vec::new(), drawn: Vec::new() }
    }

    /// Takes in a viewer's latest frames.
    pub(super) fn add(
        &mut self,
        viewer: &Client,
        judge: &Judge,
        frames: Vec<(Instant, Vec<(EntityId, Point)>)>,
    ) {
        let is_other_player =
            |id| viewer.entity::<Player>(id).is_some() && viewer.owner(id) != viewer.id();
        for (at, entities) in frames.into_iter().filter(|(at, _)| *at >= self.from) {
            let other = || entities.iter().find(|it| is_other_player(it.0)).map(|it| (it.0, at));
            self.subject = self.subject.or_else(other);
            let Some((subject, since)) = self.subject else { continue };
            if at - since <= LENGTH {
                let drawn = entities.iter().find(|it| it.0 == subject);
                self.drawn.extend(drawn.map(|it| (seconds(at), it.1)));
                self.waiting.push_back(at);
            }
            while let Some(&past) = self.waiting.front().filter(|&&past| at - past >= TRUTH_DELAY) {
                self.truth.extend(judge.true_position(subject, past).map(|it| (seconds(past), it)));
                self.waiting.pop_front();
            }
        }
    }

    pub(super) fn to_svg(&self) -> Result<String> {
        let times = self.drawn.first().zip(self.drawn.last()).map(|(first, last)| first.0..last.0);
        let times = times.context("the first player drew no other")?;
        let panels = [
            (
                "A player's position, and where another draws it",
                "metres east",
                eastings as fn(&_) -> _,
            ),
            ("Its speed from frame to frame", "metres a second", speeds),
        ];
        let mut svg = String::new();
        {
            let page = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
            page.fill(&WHITE)?;
            for ((title, unit, measure), area) in panels.into_iter().zip(page.split_evenly((2, 1)))
            {
                let lines = [
                    ("on the server", TRUE_COLOUR, measure(&self.truth)),
                    ("drawn", DRAWN_COLOUR, measure(&self.drawn)),
                ];
                let values = || lines.iter().flat_map(|line| &line.2).map(|point| point.1);
                let (low, high) =
                    (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
                let mut chart = ChartBuilder::on(&area)
                    .caption(title, (FONT, 20))
                    .margin(12)
                    .x_label_area_size(42)
                    .y_label_area_size(60)
                    .build_cartesian_2d(times.clone(), low.min(high) - 0.5..high.max(low) + 2.0)?;
                (chart.configure_mesh().max_light_lines(0).bold_line_style(BLACK.mix(0.08)))
                    .label_style((FONT, 15))
                    .x_desc("seconds")
                    .y_desc(unit)
                    .draw()?;
                for (name, colour, points) in lines {
                    let line = move |points| PathElement::new(points, colour.stroke_width(2));
                    (chart.draw_series([PathElement::new(points, colour.stroke_width(2))])?)
                        .label(name)
                        .legend(move |(x, y)| line([(x, y), (x + 20, y)]));
                }
                let mut legend = chart.configure_series_labels();
                legend.position(SeriesLabelPosition::UpperRight).label_font((FONT, 16)).draw()?;
            }
            page.present()?;
        }
        Ok(svg)
    }
}

fn seconds(time: Instant) -> f64 {
    (time - Instant::ZERO).as_secs_f64()
}

fn eastings(path: &Series<Point>) -> Series<f64> {
    path.iter().map(|&(time, [x, _])| (time, x.into())).collect()
}

fn speeds(path: &Series<Point>) -> Series<f64> {
    let steps = path.iter().zip(path.iter().skip(1)).map(|((start, from), (end, to))| {
        let length = f64::from((to[0] - from[0]).hypot(to[1] - from[1]));
        (*end, (length / (end - start)).min(TOP_SPEED))
    });
    steps.collect()
}
