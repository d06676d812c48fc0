//! Says what a file is when it is not what was expected, and what to do with it.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Foreign {
    /// Compressed, or in an archive. The command writes its contents to standard output.
    Packed { format: &'static str, command: &'static str },
    /// A capture that Wireshark can convert.
    OtherCapture(&'static str),
    /// Text in UTF-16, which is also what Windows PowerShell makes of a redirected capture.
    Utf16,
    /// A hex dump, or lines of hex.
    Hex,
    /// Messages behind length prefixes.
    Frames,
}

impl Foreign {
    /// Enough of a file to reach tar's mark.
    pub(crate) const HEAD_LEN: usize = 262;

    /// Judges a file by its first bytes.
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        let packed = |format, command| Some(Self::Packed { format, command });
        match head {
            [0x1f, 0x8b | 0x9d, ..] => packed("gzip", "gzip -dc FILE"),
            // pzstd starts with a frame to skip.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => {
                packed("zstd", "zstd -dc FILE")
            }
            [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => {
                packed("lz4", "lz4 -dc FILE")
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => packed("xz", "xz -dc FILE"),
            [0x5d, 0, 0, ..] => packed("lzma", "xz -dc FILE"),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => packed("bzip2", "bzip2 -dc FILE"),
            [b'P', b'K', 3, 4, ..] => packed("zip", "unzip -p FILE"),
            [b'7', b'z', 0xbc, 0xaf, ..] => packed("7z", "7z x -so FILE"),
            [b'R', b'a', b'r', b'!', 0x1a, ..] => packed("rar", "unrar p -inul FILE"),
            _ if head.get(257..262) == Some(b"ustar") => packed("tar", "tar -xOf FILE"),
            _ if head.starts_with(b"snoop\0") => Some(Self::OtherCapture("snoop")),
            _ if head.starts_with(b"GMBU") => Some(Self::OtherCapture("Network Monitor")),
            _ if head.starts_with(b"XCP\0") => Some(Self::OtherCapture("NetXRay")),
            [0xff, 0xfe, ..] => Some(Self::Utf16),
            // No frame is long enough to fill its prefix's upper bytes, but for arena's largest.
            [0, 0..=0x10, _, _, ..] => Some(Self::Frames),
            _ if head.first_chunk::<4>().is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit)) => {
                Some(Self::Hex)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NO_CAPTURE: &str = "it is not a pcap or pcapng capture";
        match self {
            Self::Packed { format, command } => write!(
                f,
                "it is packed with {format}; unpack it, or pipe in the output of `{command}`"
            ),
            Self::OtherCapture(format) => write!(
                f,
                "it is a {format} capture; convert it with `editcap -F pcapng FILE OUT.pcapng`"
            ),
            Self::Utf16 => write!(
                f,
                "{NO_CAPTURE}, but UTF-16 text; PowerShell's `>` does that to a capture, so have \
                 the capturing program write the file, with -w"
            ),
            Self::Hex => write!(
                f,
                "{NO_CAPTURE}, but hex; give messages to `tickwire decode`, and convert a dump of \
                 whole packets with `text2pcap FILE OUT.pcapng`"
            ),
            Self::Frames => write!(f, "{NO_CAPTURE}; for a stream of frames, add --raw"),
        }
    }
}
