//! A position among the arguments, spelled out only when a target is found there.

/// Keeps addresses short, however long the keys that a caller invents.
const MAX_KEY_BYTES: usize = 64;

pub(super) struct Place<'p> {
    parent: Option<&'p Place<'p>>,
    step: Step<'p>,
    pub(super) depth: usize,
}

enum Step<'p> {
    Field(&'p str),
    Item(usize),
}

impl<'p> Place<'p> {
    pub(super) const ROOT: Self = Self { parent: None, step: Step::Field(""), depth: 0 };

    pub(super) fn field(&'p self, key: &'p str) -> Self {
        self.child(Step::Field(key))
    }

    pub(super) fn item(&'p self, index: usize) -> Self {
        self.child(Step::Item(index))
    }

    /// Whether this is an argument named like a list, and not an item in one.
    pub(super) fn is_plural_field(&self) -> bool {
        matches!(self.step, Step::Field(key) if key.ends_with('s'))
    }

    pub(super) fn address(&self) -> String {
        let mut address = self.parent.map(Self::address).unwrap_or_default();
        match self.step {
            Step::Item(index) => address += &format!("[{index}]"),
            Step::Field(key) => {
                if !address.is_empty() {
                    address.push('.');
                }
                address += key.split_at(key.floor_char_boundary(MAX_KEY_BYTES)).0;
            }
        }
        address
    }

    fn child(&'p self, step: Step<'p>) -> Self {
        Self { parent: Some(self), step, depth: self.depth + 1 }
    }
}
