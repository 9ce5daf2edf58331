//! The targets that a campaign goes through.

use std::fmt;
use std::str::FromStr;

use wavefold_isa::Target;

/// A chip and a wave size, written `gfx942` or `gfx1100-w64`.
#[derive(Clone, Copy, Debug)]
pub struct Machine(pub Target);

impl Machine {
    /// The nine main chips, and wave64 on those that have a choice.
    pub const ALL: &str =
        "gfx803,gfx900,gfx906,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201,gfx1030-w64,gfx1100-w64,gfx1201-w64";

    pub fn features(self) -> String {
        format!("+wavefrontsize{}", self.0.wave_size())
    }
}

impl FromStr for Machine {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let chip = name.trim_end_matches("-w64");
        let target = Target::from_name(chip).ok_or_else(|| format!("unknown chip `{chip}`"))?;
        target
            .with_features(if chip == name { "" } else { "+wavefrontsize64" })
            .map(Self)
            .map_err(|error| error.to_string())
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_default = Target::from_name(self.0.name()) == Some(self.0);
        write!(f, "{}{}", self.0.name(), if is_default { "" } else { "-w64" })
    }
}
