// Only the writes that the user named.
@id("strict.write")
permit (principal, action == Action::"call", resource)
when { context.effect == "write" && context.concerns.isEmpty() };
