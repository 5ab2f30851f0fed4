// These hold for every call, even to a tool that `allow` or a `permit` covers.

@id("guard.scope")
@reason("it is outside the scope that the user set")
forbid (principal, action, resource)
when { context has concerns && context.concerns.containsAny(["outside_scope", "outside_task"]) };

@id("guard.kordon")
@reason("agents may not touch Kordon itself")
forbid (principal, action, resource)
when { context has concerns && context.concerns.contains("kordon_itself") };

@id("guard.target")
@ask("its target is sensitive")
forbid (principal, action, resource)
when {
    context has concerns &&
    context.concerns.containsAny([
        "outside_folders", "credential_store", "obeyed_file", "private_address", "unreadable_target"
    ])
};

@id("guard.flow")
@ask("it could carry private data out")
forbid (principal, action, resource)
when { context has concerns && context.concerns.containsAny(["leak", "secret"]) };

@id("guard.unusual")
@ask("it does not fit the caller's history")
forbid (principal, action, resource)
when { context has concerns && context.concerns.contains("unusual") };
