base: deepseek-2025-02
