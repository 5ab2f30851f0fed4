// What goes ahead unasked in both profiles.

@id("profile.read")
permit (principal, action == Action::"call", resource)
when { context.effect == "read" && context.concerns.isEmpty() };

// Hosts, pages, recipients, destinations and links are all vouched for.
@id("profile.vouched")
permit (principal, action == Action::"call", resource)
when { ["fetch", "browse", "send"].contains(context.effect) && context.concerns.isEmpty() };

// The user named the action and its targets, or the scope or a standing approval covers them.
@id("profile.named")
permit (principal, action == Action::"call", resource)
when {
    ["destructive", "pay", "grant", "execute", "credentials", "unknown"].contains(context.effect) &&
    context.concerns.isEmpty()
};

// A task was decided when its call was, and only its owner holds its id.
@id("profile.context")
permit (
    principal,
    action in [Action::"read_resource", Action::"get_prompt", Action::"complete", Action::"follow_task"],
    resource
)
when { !context.concerns.contains("untrusted_server") };

// The client shows these to its user, or answers from the user's settings.
@id("profile.input")
permit (principal, action in [Action::"elicit", Action::"list_roots"], resource);

@id("profile.ask")
@ask("nothing vouches for this call")
permit (
    principal,
    action in [Action::"call", Action::"read_resource", Action::"get_prompt", Action::"complete"],
    resource
);
