@id("default.ask")
@ask("no rule allows this tool")
permit (principal, action == Action::"call", resource);

// A task was decided when its call was, and only its owner holds its id.
@id("default.read")
permit (
    principal,
    action in [Action::"read_resource", Action::"get_prompt", Action::"complete", Action::"follow_task"],
    resource
);

// The client shows these to its user, or answers from the user's settings.
@id("default.input")
permit (principal, action in [Action::"elicit", Action::"list_roots"], resource);
