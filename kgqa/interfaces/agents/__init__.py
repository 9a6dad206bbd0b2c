"""kgqa for agents and pipelines: an MCP server, and retrievers for LangChain and LlamaIndex."""
