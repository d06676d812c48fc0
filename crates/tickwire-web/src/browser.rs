//! The classes of `js/link.js`, which says what each member does, and two of the browser's functions.

use wasm_bindgen::prelude::*;

#[wasm_bindgen(module = "/js/link.js")]
extern "C" {
    pub(crate) type Alarm;
    #[wasm_bindgen(constructor)]
    pub(crate) fn new() -> Alarm;
    #[wasm_bindgen(method)]
    pub(crate) fn start(this: &Alarm, callback: &Closure<dyn FnMut()>);
    #[wasm_bindgen(method)]
    pub(crate) fn set(this: &Alarm, deadline: f64);
    #[wasm_bindgen(method)]
    pub(crate) fn stop(this: &Alarm);

    pub(crate) type Link;
    #[wasm_bindgen(constructor)]
    pub(crate) fn new(url: &str, protocol: &str, only: Option<&str>, alarm: &Alarm) -> Link;
    #[wasm_bindgen(method, getter)]
    pub(crate) fn carrier(this: &Link) -> Option<String>;
    #[wasm_bindgen(method, getter = maxDatagramLen)]
    pub(crate) fn max_datagram_len(this: &Link) -> usize;
    #[wasm_bindgen(method, getter = isBackedUp)]
    pub(crate) fn is_backed_up(this: &Link) -> bool;
    #[wasm_bindgen(method, getter)]
    pub(crate) fn cause(this: &Link) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    pub(crate) fn explanation(this: &Link) -> String;
    #[wasm_bindgen(method)]
    pub(crate) fn receive(this: &Link) -> Option<Vec<u8>>;
    #[wasm_bindgen(method, getter = wasReliable)]
    pub(crate) fn was_reliable(this: &Link) -> bool;
    #[wasm_bindgen(method)]
    pub(crate) fn send(this: &Link, message: &[u8], is_reliable: bool);
    #[wasm_bindgen(method)]
    pub(crate) fn close(this: &Link, delivers_unsent: bool);
}

#[wasm_bindgen]
extern "C" {
    /// In milliseconds.
    #[wasm_bindgen(js_namespace = performance)]
    pub(crate) fn now() -> f64;
    #[wasm_bindgen(js_namespace = Math)]
    pub(crate) fn random() -> f64;
}
