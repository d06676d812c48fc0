//! Follows the tutorial as a reader would, and leaves the project as it is after each step in a
//! folder of its own.
//!
//! A step is a section with a number. A listing belongs to the file that the sentence before it
//! ends with, and that sentence's verb says what to do: see [`apply`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

const PAGE: &str = "../tutorial.md";
const PACKAGE: &str = "../../crates/tickwire/page/tickwire.js";

/// The text of each file, by its path.
type Project = BTreeMap<String, String>;

fn main() {
    println!("cargo::rerun-if-changed={PAGE}");
    println!("cargo::rerun-if-changed={PACKAGE}");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let page = fs::read_to_string(PAGE).unwrap();
    let steps = page.split("\n## ").filter(|it| it.starts_with(|first: char| first.is_numeric()));

    // What `cargo new` has made counts as empty.
    let mut project = Project::from([("Cargo.toml".into(), String::new())]);
    let mut modules = String::new();
    for (number, step) in (1..).zip(steps) {
        follow(step, &mut project);
        let folder = out.join(format!("step_{number}"));
        write(&project, &folder);
        let root = if project.contains_key("src/main.rs") { "src/main.rs" } else { "src/game.rs" };
        modules += &format!("#[path = {:?}]\nmod step_{number};\n", folder.join(root));
    }
    fs::write(out.join("steps.rs"), modules).unwrap();

    write(&project, &out.join("finished"));
    fs::copy(PACKAGE, out.join("finished/web/tickwire.js")).unwrap();
}

fn follow(step: &str, project: &mut Project) {
    let parts: Vec<_> = step.split("```").collect();
    for pair in parts.chunks_exact(2) {
        let (language, listing) = pair[1].split_once('\n').unwrap();
        if matches!(language, "sh" | "console") {
            continue;
        }
        let prose = pair[0].split_whitespace().collect::<Vec<_>>().join(" ");
        let order = prose.strip_suffix("`:").and_then(|it| it.rsplit_once(" `"));
        let (words, path) = order.unwrap_or_else(|| panic!("no file is named for:\n{listing}"));
        apply(words, listing, project.entry(path.into()).or_default());
    }
}

/// Does to a file what the words before its name say.
fn apply(words: &str, listing: &str, file: &mut String) {
    if words.ends_with("Create") || words.ends_with("Replace all of") {
        *file = listing.into();
    } else if words.ends_with("to the end of") {
        *file += &format!("\n{listing}");
    } else if words.ends_with("Change") {
        for hunk in listing.split("@@\n") {
            let (before, after) = (side(hunk, '-'), side(hunk, '+'));
            assert_eq!(file.matches(&before).count(), 1, "this must occur once:\n{before}");
            *file = file.replace(&before, &after);
        }
    } else {
        panic!("these words do not say what to do with a listing: {words}");
    }
}

/// The lines of a diff that have this sign, with those that stay.
fn side(hunk: &str, sign: char) -> String {
    hunk.split_inclusive('\n').filter_map(|line| line.strip_prefix([sign, ' '])).collect()
}

fn write(project: &Project, folder: &Path) {
    for (path, text) in project {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}
