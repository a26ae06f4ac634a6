use std::process::Command;

use crate::harness::{Outcome, Site};

#[tokio::test]
async fn bash_completes_a_command() {
    let script = Site::new().run(&["completions", "bash"]).await.succeeded();
    let ask = "COMP_WORDS=(sagadesk reh); COMP_CWORD=1; _sagadesk sagadesk reh sagadesk; echo ${COMPREPLY[*]}";
    assert_eq!(Outcome::of(Command::new("bash"), &format!("{script}\n{ask}")).await.succeeded(), "rehearse\n");
}
