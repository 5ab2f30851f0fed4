//! The rules that Kordon ships.

use crate::RuleFile;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    #[default]
    Standard,
    Strict,
    /// No rules, for a user who keeps an adapted copy of them in `policies`.
    Custom,
}

impl Profile {
    pub(crate) fn files(self) -> Vec<RuleFile> {
        let writes = match self {
            Self::Standard => RuleFile::new("standard", include_str!("../cedar/standard.cedar")),
            Self::Strict => RuleFile::new("strict", include_str!("../cedar/strict.cedar")),
            Self::Custom => return Vec::new(),
        };
        let guards = RuleFile::new("guards", include_str!("../cedar/guards.cedar"));
        vec![guards, RuleFile::new("common", include_str!("../cedar/common.cedar")), writes]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_rules_fit_the_schema() {
        for file in [Profile::Standard, Profile::Strict].into_iter().flat_map(Profile::files) {
            file.validate().unwrap();
        }
    }
}
