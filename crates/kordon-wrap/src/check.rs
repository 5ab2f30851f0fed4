//! Finds the mistakes in a declaration that its types cannot.

use std::ops::Range;

use kordon_config::{ConfigError, Source, closest};
use toml::Spanned;

use crate::declaration::{Args, Document, Query, Step, Tool};
use crate::parameter::{Kind, Parameter, Parameters};
use crate::template::Template;

type Checked = Result<(), ConfigError>;

/// Given a value, these would run it.
const SHELLS: &[&str] = &["sh", "ash", "bash", "csh", "dash", "fish", "ksh", "pwsh", "tcsh", "zsh"];

pub(crate) struct Checker<'a> {
    pub source: &'a Source,
    pub document: &'a Document,
}

/// The names that a template may use, besides the settings.
struct Scope<'a> {
    parameters: &'a Parameters,
    items: Vec<&'a str>,
}

impl Checker<'_> {
    pub(crate) fn check(&self) -> Checked {
        let Document { command, tools, resources, prompts, .. } = self.document;
        let program = command.get_ref().first().and_then(|program| program.rsplit('/').next());
        if program.is_none_or(|program| program.is_empty() || SHELLS.contains(&program)) {
            return self.fail(
                command.span(),
                "`command` must name a program that is not a shell",
                r#"name the tool itself, such as ["git"]"#,
            );
        }
        tools.values().try_for_each(|tool| self.tool(tool))?;
        for resource in resources.values() {
            self.args(&resource.args, &Scope { parameters: &Parameters::new(), items: vec![] })?;
        }
        prompts
            .values()
            .try_for_each(|prompt| self.names(&prompt.text, &self.scope(&prompt.parameters)?))
    }

    fn tool(&self, tool: &Spanned<Tool>) -> Checked {
        let Tool { parameters, args, steps, .. } = tool.get_ref();
        match (args, steps.as_slice()) {
            (Some(args), []) => self.args(args, &self.scope(parameters)?),
            (None, [_, ..]) => steps
                .iter()
                .try_for_each(|step| self.step(step, self.scope(parameters)?, tool.span())),
            _ => self.fail(
                tool.span(),
                "a tool has either `args` or `steps`",
                "use `args` for one run",
            ),
        }
    }

    fn step<'a>(&self, step: &'a Step, mut scope: Scope<'a>, span: Range<usize>) -> Checked {
        for (item, query) in &step.for_each {
            if self.known(&scope).any(|name| name == item) {
                return self.fail(span, format!("the name `{item}` is taken"), "rename the item");
            }
            self.query(query, &scope)?;
            scope.items.push(item);
        }
        step.unless.iter().try_for_each(|query| self.query(query, &scope))?;
        self.args(&step.args, &scope)
    }

    fn query(&self, Query { args, equal, within_days }: &Query, scope: &Scope<'_>) -> Checked {
        self.args(args, scope)?;
        equal.values().chain(within_days.values()).try_for_each(|value| self.names(value, scope))
    }

    fn scope<'a>(&self, parameters: &'a Parameters) -> Result<Scope<'a>, ConfigError> {
        parameters.iter().try_for_each(|(name, parameter)| self.parameter(name, parameter))?;
        Ok(Scope { parameters, items: Vec::new() })
    }

    fn parameter(&self, name: &str, parameter: &Spanned<Parameter>) -> Checked {
        let (span, it) = (parameter.span(), parameter.get_ref());
        let is_word =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || self.document.settings.contains_key(name) {
            return self.fail(
                span,
                format!("`{name}` cannot name a parameter"),
                "use letters, digits and `_`, and not the name of a setting",
            );
        }
        let constraints = [
            ("choices", it.choices.is_some(), Kind::String),
            ("pattern", it.pattern.is_some(), Kind::String),
            ("max_length", it.max_length.is_some(), Kind::String),
            ("min", it.min.is_some(), Kind::Integer),
            ("max", it.max.is_some(), Kind::Integer),
            ("flag", it.flag.is_some(), Kind::Boolean),
        ];
        if let Some((key, ..)) =
            constraints.iter().find(|(_, is_set, kind)| *is_set && *kind != it.kind)
        {
            return self.fail(
                span,
                format!("`{key}` does not apply to the type of `{name}`"),
                "remove it, or change `type`",
            );
        }
        match it.default.as_ref().map(|default| it.bind(Some(default))) {
            Some(Err(problem)) => {
                self.fail(span, format!("the default of `{name}` {problem}"), "change the default")
            }
            _ => Ok(()),
        }
    }

    fn args(&self, args: &Args, scope: &Scope<'_>) -> Checked {
        let is_open_option = |start: &str| start.starts_with('-') && !start.contains('=');
        let mut previous = "";
        for arg in args {
            self.names(arg, scope)?;
            let template = arg.get_ref();
            let used = || {
                template.names().filter_map(|name| scope.parameters.get(name)).map(Spanned::get_ref)
            };
            let follows_option =
                is_open_option(previous) && previous != "--" && !template.start().starts_with('-');

            if is_open_option(template.start()) && template.names().next().is_some() {
                return self.fail(
                    arg.span(),
                    "a value here would choose the option",
                    r#"write "--option={name}", or "-o", "{name}""#,
                );
            } else if follows_option && used().any(|it| it.may_be_absent() || it.list) {
                return self.fail(
                    arg.span(),
                    format!("`{previous}` could get no value here, or several"),
                    r#"write "--option={name}", or put "--" before an operand"#,
                );
            } else if !template.is_lone_placeholder() && used().any(|it| it.flag.is_some()) {
                return self.fail(
                    arg.span(),
                    "a `flag` is an argument of its own",
                    r#"write "{name}" alone"#,
                );
            } else if used().filter(|it| it.list).count() > 1 {
                return self.fail(
                    arg.span(),
                    "an argument holds one list at most",
                    "use two arguments",
                );
            }
            previous = template.start();
        }
        Ok(())
    }

    fn names(&self, template: &Spanned<Template>, scope: &Scope<'_>) -> Checked {
        let mut names = template.get_ref().names();
        let Some(unknown) = names.find(|name| self.known(scope).all(|known| known != *name)) else {
            return Ok(());
        };
        let hint = match closest(unknown, self.known(scope)) {
            Some(intended) => format!("did you mean `{{{intended}}}`?"),
            None => "declare it under `parameters`, or write `{{` and `}}` for braces".into(),
        };
        self.fail(template.span(), format!("`{{{unknown}}}` is not declared"), &hint)
    }

    fn known<'a>(&'a self, scope: &'a Scope<'_>) -> impl Iterator<Item = &'a str> {
        let declared = self.document.settings.keys().chain(scope.parameters.keys());
        declared.map(String::as_str).chain(scope.items.iter().copied())
    }

    fn fail(&self, span: Range<usize>, message: impl std::fmt::Display, hint: &str) -> Checked {
        Err(self.source.error(span, message).with_hint(hint))
    }
}
