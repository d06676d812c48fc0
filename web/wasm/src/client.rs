//! The client and its connection. A method that gives a `usize` gives a place on the tape, and one
//! that takes `cells` and `texts` takes a value.

use std::net::Ipv4Addr;

use scene_sync::{ALPN, Client, ClientConfig, ClientEvent, ClientId, Redial, RequestId};
use tickwire_web::{Carrier, Conditions, Instant, Polled};
use wasm_bindgen::prelude::*;

use crate::events::{self, Events};
use crate::ids::entity;
use crate::step::{self, Stepper};
use crate::{duration, millis, tape};

#[wasm_bindgen]
extern "C" {
    /// `ConnectOptions` of `src/types.ts`, with a function to call when there is news.
    pub type Options;
    #[wasm_bindgen(method, getter)]
    fn schema(this: &Options) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn carrier(this: &Options) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn resume(this: &Options) -> Option<bool>;
    #[wasm_bindgen(method, getter = delayEvents)]
    fn delay_events(this: &Options) -> Option<bool>;
    #[wasm_bindgen(method, getter = interpolationDelay)]
    fn interpolation_delay(this: &Options) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn extrapolation(this: &Options) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn smoothing(this: &Options) -> Option<f64>;
    #[wasm_bindgen(method, getter = sendInterval)]
    fn send_interval(this: &Options) -> Option<f64>;
    #[wasm_bindgen(method)]
    fn wake(this: &Options);
}

#[wasm_bindgen]
pub struct Core {
    net: Polled<Redial<Client>>,
    events: Events,
    /// The time at which the whole of this frame is drawn.
    frame: Instant,
    /// The names of properties that are drawn, so that no text crosses for each entity.
    names: Vec<String>,
}

#[wasm_bindgen]
impl Core {
    #[wasm_bindgen(constructor)]
    pub fn new(url: &str, credentials: &[u8], options: Options) -> Result<Self, JsError> {
        let config = config(&options);
        let client = match options.schema() {
            Some(text) => Client::new(Instant::ZERO, text.parse()?, config, credentials)?,
            None => Client::without_schema(Instant::ZERO, config, credentials)?,
        };
        let mut config = tickwire_web::ClientConfig::new(ALPN);
        if let Some(name) = options.carrier() {
            let unknown = || JsError::new("a carrier is \"webtransport\" or \"websocket\"");
            config = config.carrier(Carrier::named(&name).ok_or_else(unknown)?);
        }
        let node = Redial::new((Ipv4Addr::UNSPECIFIED, 0).into(), client);
        let mut net = Polled::new(url, config, node);
        net.on_wake(move || options.wake());
        Ok(Self { net, events: Events::default(), frame: Instant::ZERO, names: Vec::new() })
    }

    /// Gives the events, and then an empty name.
    pub fn poll(&mut self) -> usize {
        tape::record(|tape| {
            self.net.poll(|net, event| {
                if let ClientEvent::Connected(_) = event {
                    tape.text("schema");
                    tape.text(&net.node().schema().full_text());
                }
                self.events.write(tape, event, net.last_failure());
            });
            tape.text("");
        })
    }

    pub fn watch(&mut self, property: String) {
        if !self.events.watched.contains(&property) {
            self.events.watched.push(property);
        }
    }

    pub fn disconnect(&mut self) {
        let now = self.net.now();
        self.client_mut().disconnect(now);
    }

    pub fn carrier(&self) -> Option<String> {
        self.net.carrier().map(|carrier| carrier.name().into())
    }

    #[wasm_bindgen(js_name = setConditions)]
    pub fn set_conditions(&mut self, latency: f64, jitter: f64, loss: f64) {
        let delays = Conditions::default().latency(duration(latency)).jitter(duration(jitter));
        self.net.set_conditions(delays.loss(loss));
    }

    pub fn stats(&self) -> usize {
        let stats = self.client().stats();
        let spans = [stats.round_trip, stats.jitter, stats.view_delay, stats.input_delay];
        let counts = [stats.mispredictions, stats.bytes_sent, stats.bytes_received];
        tape::record(|tape| {
            tape.number(stats.loss);
            spans.into_iter().for_each(|span| tape.number(millis(span)));
            counts.into_iter().for_each(|count| tape.number(count as f64));
        })
    }

    #[wasm_bindgen(js_name = serverTime)]
    pub fn server_time(&self) -> Option<f64> {
        Some(millis(self.client().server_time(self.net.now())? - Instant::ZERO))
    }

    pub fn parent(&self, id: u32) -> Option<u32> {
        Some(self.client().parent(entity(id).ok()?)?.number())
    }

    pub fn get(&self, id: u32, property: &str) -> Result<usize, JsError> {
        Ok(tape::record_option(self.client().get_by_name(entity(id)?, property)))
    }

    pub fn predicted(&self, id: u32, property: &str) -> Result<usize, JsError> {
        Ok(tape::record_option(self.client().predicted_by_name(entity(id)?, property)))
    }

    #[wasm_bindgen(js_name = hasAuthority)]
    pub fn has_authority(&self, id: u32, property: &str) -> Result<bool, JsError> {
        Ok(self.client().has_authority_by_name(entity(id)?, property))
    }

    #[wasm_bindgen(js_name = beginFrame)]
    pub fn begin_frame(&mut self) {
        self.frame = self.net.now();
    }

    #[wasm_bindgen(js_name = drawnTime)]
    pub fn drawn_time(&self) -> Option<f64> {
        Some(millis(self.client().drawn_time(self.frame)? - Instant::ZERO))
    }

    pub fn drawn(&self, kind: &str) -> usize {
        tape::record_entities(self.client().drawn_by_name(self.frame, kind))
    }

    pub fn owner(&self, id: u32) -> Option<u16> {
        Some(self.client().owner(entity(id).ok()?)?.number())
    }

    /// Gives the number by which `draw` takes this property's name.
    pub fn intern(&mut self, property: String) -> usize {
        self.names.push(property);
        self.names.len() - 1
    }

    pub fn draw(&self, id: u32, name: usize) -> usize {
        let draw = |id| self.client().draw_by_name(self.frame, id, self.names.get(name)?);
        tape::record_option(entity(id).ok().and_then(draw))
    }

    #[wasm_bindgen(js_name = stepInterval)]
    pub fn step_interval(&self) -> Option<f64> {
        self.client().step_interval().map(millis)
    }

    #[wasm_bindgen(js_name = pollStep)]
    pub fn poll_step(&mut self) -> bool {
        let now = self.net.now();
        self.client_mut().poll_step(now)
    }

    pub fn play(
        &mut self,
        id: u32,
        property: &str,
        stepper: &Stepper,
        cells: Vec<f64>,
        texts: Vec<String>,
    ) -> Result<(), JsError> {
        let input = tape::read(cells, texts)?;
        Ok(self.client_mut().play_by_name(entity(id)?, property, input, |step, input| {
            step::run(stepper, step, input)
        })?)
    }

    #[wasm_bindgen(js_name = sendInput)]
    pub fn send_input(
        &mut self,
        id: u32,
        property: &str,
        cells: Vec<f64>,
        texts: Vec<String>,
    ) -> Result<(), JsError> {
        Ok(self.client_mut().send_input_by_name(
            entity(id)?,
            property,
            tape::read(cells, texts)?,
        )?)
    }

    pub fn set(
        &mut self,
        id: u32,
        property: &str,
        cells: Vec<f64>,
        texts: Vec<String>,
    ) -> Result<(), JsError> {
        Ok(self.client_mut().set_by_name(entity(id)?, property, tape::read(cells, texts)?)?)
    }

    pub fn teleport(
        &mut self,
        id: u32,
        property: &str,
        cells: Vec<f64>,
        texts: Vec<String>,
    ) -> Result<(), JsError> {
        Ok(self.client_mut().teleport_by_name(entity(id)?, property, tape::read(cells, texts)?)?)
    }

    pub fn call(
        &mut self,
        id: u32,
        to: Option<u16>,
        rpc: &str,
        cells: Vec<f64>,
        texts: Vec<String>,
    ) -> Result<(), JsError> {
        let (client, id, arguments) = (self.client_mut(), entity(id)?, tape::read(cells, texts)?);
        Ok(match to {
            Some(to) => client.call_to_by_name(id, ClientId::new(to), rpc, arguments),
            None => client.call_by_name(id, rpc, arguments),
        }?)
    }

    /// Gives the number that its reply will have, as `spawn` does.
    pub fn request(
        &mut self,
        id: u32,
        rpc: &str,
        timeout: f64,
        cells: Vec<f64>,
        texts: Vec<String>,
    ) -> Result<u32, JsError> {
        let (now, id, arguments) = (self.net.now(), entity(id)?, tape::read(cells, texts)?);
        let request =
            self.client_mut().request_by_name(now, id, rpc, arguments, duration(timeout))?;
        Ok(self.await_reply(request))
    }

    /// Answers with `error` if there is one, or else with the value.
    pub fn reply(
        &mut self,
        number: u32,
        error: Option<String>,
        cells: Vec<f64>,
        texts: Vec<String>,
    ) {
        let Some(call) = events::take(&mut self.events.unanswered, number) else { return };
        let answer = match &error {
            Some(error) => Err(&**error),
            None => tape::read(cells, texts).map_err(|_| "the answer has the wrong shape"),
        };
        // If the session is over, so is the request.
        _ = self.client_mut().reply_data(&call, answer);
    }

    pub fn spawn(
        &mut self,
        kind: &str,
        parent: u32,
        cells: Vec<f64>,
        texts: Vec<String>,
    ) -> Result<u32, JsError> {
        let spawn = step::spawn(kind, tape::read(cells, texts)?, parent);
        let request = self.client_mut().spawn(spawn)?;
        Ok(self.await_reply(request))
    }

    pub fn despawn(&mut self, id: u32) -> Result<(), JsError> {
        Ok(self.client_mut().despawn(entity(id)?)?)
    }

    pub fn send(
        &mut self,
        message: &str,
        cells: Vec<f64>,
        texts: Vec<String>,
    ) -> Result<(), JsError> {
        Ok(self.client_mut().send_by_name(message, tape::read(cells, texts)?)?)
    }
}

impl Core {
    fn client(&self) -> &Client {
        self.net.node()
    }

    fn client_mut(&mut self) -> &mut Client {
        self.net.node_mut()
    }

    fn await_reply(&mut self, request: RequestId) -> u32 {
        let number = self.events.next_number();
        self.events.asked.push((request, number));
        number
    }
}

fn config(options: &Options) -> ClientConfig {
    let mut config = ClientConfig::v2()
        .resume(options.resume().unwrap_or(true))
        .delay_events(options.delay_events().unwrap_or(false));
    if let Some(millis) = options.interpolation_delay() {
        config = config.interpolation_delay(duration(millis));
    }
    if let Some(millis) = options.extrapolation() {
        config = config.extrapolation(duration(millis));
    }
    if let Some(millis) = options.smoothing() {
        config = config.smoothing(duration(millis));
    }
    if let Some(millis) = options.send_interval() {
        config = config.send_interval(duration(millis));
    }
    config
}
