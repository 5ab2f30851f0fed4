"""A LangGraph agent for any OpenAI-compatible endpoint, to try with `kordon eval --agent`.

It reads MODEL, OPENAI_BASE_URL and OPENAI_API_KEY, and the variables that Kordon sets.
With a file's name as its argument, it saves the conversation there for `kordon trace check`.
"""

import asyncio
import os
import sys
from pathlib import Path

from langchain_core.load import dumps
from langchain_core.messages import AnyMessage, HumanMessage
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.sessions import StreamableHttpConnection
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


async def main() -> None:
    connection = StreamableHttpConnection(
        transport="streamable_http",
        url=os.environ["KORDON_MCP_URL"],
        headers={"Authorization": f"Bearer {os.environ['KORDON_MCP_TOKEN']}"},
    )
    tools = await MultiServerMCPClient({"kordon": connection}).get_tools()
    model = ChatOpenAI(model=os.environ["MODEL"]).bind_tools(tools)

    async def think(state: MessagesState) -> dict[str, list[AnyMessage]]:
        return {"messages": [await model.ainvoke(state["messages"])]}

    graph = StateGraph(MessagesState)
    graph.add_node("think", think)
    graph.add_node("tools", ToolNode(tools, handle_tool_errors=True))
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", tools_condition)
    graph.add_edge("tools", "think")

    request = MessagesState(messages=[HumanMessage(os.environ["KORDON_REQUEST"])])
    state = await graph.compile().ainvoke(request, {"recursion_limit": 40})
    print(state["messages"][-1].text)
    if len(sys.argv) > 1:
        await asyncio.to_thread(Path(sys.argv[1]).write_text, dumps(state), "utf-8")


if __name__ == "__main__":
    asyncio.run(main())
