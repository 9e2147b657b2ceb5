"""hubbub over HTTP, WebSocket and the Wyoming protocol. Importing this needs the extra `server`."""

from hubbub.errors import require

for _module in ("fastapi", "httpx", "python_multipart", "uvicorn", "websockets", "wyoming"):
    require(_module, "server")
