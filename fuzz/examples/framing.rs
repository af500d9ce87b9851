//! Framing and line repair give the same result however the bytes are split into reads.
#![no_main]

use libfuzzer_sys::fuzz_target;
use transcript_sluice::Input;
use transcript_sluice_fuzz::{Outcome, Trickle, any_options, any_output, choices};

fuzz_target!(|data: &[u8]| {
    let mut choices = choices(data);
    let (mut options, output) = (any_options(&mut choices), any_output(&mut choices));
    if choices.u8(..4) == 0 {
        options.max_record_bytes = choices.usize(1..2000);
    }
    let trickle = Input::reader(Trickle { bytes: data, lengths: choices });
    let (split, whole) = (Outcome::of(trickle, output, &options), Outcome::of(data, output, &options));
    // A decompressor drops what it made in the call that met the damage, and reads decide how much that is.
    let is_damaged_stream = split.report.is_err()
        && whole.report.as_ref().is_err_and(|error| error.starts_with("cannot read the"));
    if !is_damaged_stream {
        assert_eq!(split, whole, "{options:?}");
    }
});
