//! Generates `src/v2/generated/` from `proto/`, and fails if what is checked in differs.
//!
//! `UPDATE_GENERATED=1 cargo test -p bnet-proto --test generated` rewrites it.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use heck::{ToSnakeCase, ToUpperCamelCase};
use prost::Message;
use prost_reflect::prost_types::field_descriptor_proto::Type;
use prost_reflect::prost_types::{DescriptorProto, FileDescriptorSet};
use prost_reflect::{DescriptorPool, Kind};

const HEADER: &str = "// This file is @generated from proto/ by tests/generated.rs.\n";

#[test]
fn generated_code_is_fresh() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let commented = protox::compile(["envelope.proto"], [root.join("proto")]).unwrap();
    let pool = DescriptorPool::from_file_descriptor_set(commented.clone()).unwrap();
    let mut bare = commented.clone();
    bare.file.iter_mut().for_each(|file| file.source_code_info = None);

    for (name, fresh) in [
        ("messages.rs", messages(commented).into_bytes()),
        ("tables.rs", format!("{HEADER}{}{}", cases(&pool), enum_getters(&pool)).into_bytes()),
        ("descriptors.binpb", bare.encode_to_vec()),
    ] {
        let path = root.join("src/v2/generated").join(name);
        if fs::read(&path).unwrap() != fresh {
            assert!(
                env::var_os("UPDATE_GENERATED").is_some(),
                "{name} is stale: run `UPDATE_GENERATED=1 cargo test -p bnet-proto --test generated`"
            );
            fs::write(path, fresh).unwrap();
        }
    }
}

fn messages(schema: FileDescriptorSet) -> String {
    let module = prost_build::Module::from_protobuf_package_name("bnet");
    let files = schema.file.into_iter().map(|mut file| {
        file.message_type.iter_mut().for_each(enum_fields_as_numbers);
        (module.clone(), file)
    });
    prost_build::Config::new()
        .btree_map(["."])
        .bytes(["."])
        .enum_attribute(".", "#[non_exhaustive]")
        .skip_debug([".bnet.Authentication", ".bnet.AuthenticationSuccess"])
        .generate(files.collect())
        .unwrap()
        .remove(&module)
        .unwrap()
}

/// prost gives an enum field a getter that reads an unknown number as the first variant. An
/// `int32` is the same on the wire and has no getter, which leaves room for ours.
fn enum_fields_as_numbers(message: &mut DescriptorProto) {
    for field in message.field.iter_mut().filter(|field| field.r#type() == Type::Enum) {
        field.set_type(Type::Int32);
        field.type_name = None;
    }
    message.nested_type.iter_mut().for_each(enum_fields_as_numbers);
}

fn cases(pool: &DescriptorPool) -> String {
    let envelope = pool.get_message_by_name("bnet.Envelope").unwrap();
    let file = envelope.parent_file();
    let locations = &file.file_descriptor_proto().source_code_info.as_ref().unwrap().location;
    let mut out = String::from("cases! {\n");
    for field in envelope.fields() {
        let (name, number) = (field.name(), field.number());
        let location = locations.iter().find(|location| location.path == field.path()).unwrap();
        let sender = match location.trailing_comments().trim() {
            "From the client." => "Client",
            "From the zone." => "Zone",
            _ => {
                panic!("end the line of `{name}` with `// From the client.` or `// From the zone.`")
            }
        };
        let variant = if name == "self" { "Self_".into() } else { name.to_upper_camel_case() };
        let message = rust_path(field.kind().as_message().unwrap().full_name());
        writeln!(out, "    {number} {name:?} {sender} {variant}({message}),").unwrap();
    }
    out + "}\n"
}

fn enum_getters(pool: &DescriptorPool) -> String {
    let mut out = String::from("enum_getters! {\n");
    for message in pool.all_messages() {
        for field in message.fields() {
            if let Kind::Enum(values) = field.kind() {
                let (owner, values) =
                    (rust_path(message.full_name()), rust_path(values.full_name()));
                let name = if field.name() == "type" { "r#type" } else { field.name() };
                writeln!(out, "    {owner} {{ {name}: {values} }}").unwrap();
            }
        }
    }
    out + "}\n"
}

/// What prost calls a type: `bnet.OuterCMSG.Inner` is `outer_cmsg::Inner`.
fn rust_path(full_name: &str) -> String {
    let mut parts: Vec<_> = full_name.split('.').skip(1).collect();
    let name = parts.pop().unwrap().to_upper_camel_case();
    parts.iter().map(|module| module.to_snake_case() + "::").chain([name]).collect()
}
