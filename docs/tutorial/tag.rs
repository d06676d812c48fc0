//! The tutorial's finished game. Its one argument is the address, by default `127.0.0.1:8080`.

use std::error::Error;

mod finished {
    include!(concat!(env!("OUT_DIR"), "/finished/src/main.rs"));

    pub(super) fn serve() -> Result<(), Box<dyn Error>> {
        main()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // The game reads its page from the folder that it runs in.
    std::env::set_current_dir(concat!(env!("OUT_DIR"), "/finished"))?;
    finished::serve()
}
