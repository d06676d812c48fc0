//! Messages from the test vectors and captures, which mutation alone seldom builds.

use std::sync::LazyLock;

use arbitrary::Arbitrary;
use serde_json::Value;

static BNET: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let mut all = in_lines("bnet/vectors.jsonl", "hex");
    all.extend(in_lines("bnet/odd-encodings.jsonl", "hex"));
    let stream = testdata("bnet/zone-stream.bin");
    let (mut splitter, mut rest) = (bnet_frame::FrameSplitter::default(), &stream[..]);
    all.extend((0..200).map(|_| splitter.next_frame(&mut rest).unwrap().unwrap().to_vec()));
    all
});
static CHUNKS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| in_lines("bnet/chunks.jsonl", "data"));
static RTYPE: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| in_lines("rtype/vectors.jsonl", "hex"));

/// One of them, with up to two bytes changed.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Recorded {
    index: u16,
    edits: [Option<(u16, u8)>; 2],
}

// Each target needs only one of these.
#[allow(dead_code)]
impl Recorded {
    pub fn bnet_envelope(self) -> Vec<u8> {
        self.pick(&BNET)
    }

    pub fn chunk_envelope(self) -> Vec<u8> {
        self.pick(&CHUNKS)
    }

    pub fn rtype_datagram(self) -> Vec<u8> {
        self.pick(&RTYPE)
    }

    fn pick(self, all: &[Vec<u8>]) -> Vec<u8> {
        let mut bytes = all[usize::from(self.index) % all.len()].clone();
        for (place, byte) in self.edits.into_iter().flatten() {
            if let Some(place) = usize::from(place).checked_rem(bytes.len()) {
                bytes[place] = byte;
            }
        }
        bytes
    }
}

fn in_lines(name: &str, key: &str) -> Vec<Vec<u8>> {
    let text = testdata(name);
    let lines = serde_json::Deserializer::from_slice(&text).into_iter::<Value>();
    lines.map(|line| hex::decode(line.unwrap()[key].as_str().unwrap()).unwrap()).collect()
}

/// Both the fuzzers and the test that replays their seeds include this, from different depths.
fn testdata(name: &str) -> Vec<u8> {
    let folders = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let mut paths = folders.map(|folder| folder.join("testdata").join(name));
    std::fs::read(paths.find(|path| path.exists()).unwrap()).unwrap()
}
