//! Finds the `Envelope` in the built-in schema, or in a user's `.proto` files.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use prost_reflect::{DescriptorPool, MessageDescriptor};
use protox::file::{
    ChainFileResolver, File, FileResolver, GoogleFileResolver, IncludeFileResolver,
};
use walkdir::WalkDir;

pub(super) fn built_in() -> Result<MessageDescriptor> {
    envelope(&DescriptorPool::decode(bnet_proto::v2::FILE_DESCRIPTOR_SET)?)
}

/// Compiles every `.proto` file under `folder`, which is also where imports start from.
pub(super) fn load(folder: &Path) -> Result<MessageDescriptor> {
    compile(folder).with_context(|| format!("cannot use the schema in {}", folder.display()))
}

fn compile(folder: &Path) -> Result<MessageDescriptor> {
    ensure!(
        folder.metadata()?.is_dir(),
        "it is a file; name the folder that holds the .proto files"
    );
    let mut files = Vec::new();
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "proto") && path.is_file() {
            files.push(path);
        }
    }
    ensure!(!files.is_empty(), "it holds no .proto file");
    let mut resolver = ChainFileResolver::new();
    resolver.add(Folder(IncludeFileResolver::new(folder.into()), folder.into()));
    resolver.add(GoogleFileResolver::new());
    let mut compiler = protox::Compiler::with_file_resolver(resolver);
    // Only the Debug form has the file, line and column.
    compiler.open_files(files).map_err(|error| anyhow!("{error:?}"))?;
    envelope(&compiler.descriptor_pool())
}

fn envelope(pool: &DescriptorPool) -> Result<MessageDescriptor> {
    if let Some(envelope) = pool.get_message_by_name("bnet.Envelope") {
        return Ok(envelope);
    }
    let mut named = pool.all_messages().filter(|message| message.name() == "Envelope");
    match (named.next(), named.next()) {
        (Some(envelope), None) => Ok(envelope),
        (None, _) => bail!("it has no message named Envelope"),
        (Some(one), Some(other)) => {
            bail!("it has both {} and {}; keep one", one.full_name(), other.full_name())
        }
    }
}

/// protox's resolver, but for files as Visual Studio saves them: with a byte-order mark, in UTF-16,
/// or with comments in a legacy encoding.
struct Folder(IncludeFileResolver, PathBuf);

impl FileResolver for Folder {
    fn resolve_path(&self, path: &Path) -> Option<String> {
        self.0.resolve_path(path)
    }

    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let mut text = Vec::new();
        let decoder = |file| DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
        match std::fs::File::open(self.1.join(name))
            .and_then(|it| decoder(it).read_to_end(&mut text))
        {
            Ok(_) => File::from_source(name, &String::from_utf8_lossy(&text)),
            Err(_) => self.0.open_file(name),
        }
    }
}
