from kosumi.app.go.mogo.rules import load_knowledge as load_knowledge
